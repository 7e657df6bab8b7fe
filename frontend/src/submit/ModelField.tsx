import { type FieldProps, SelectField, TextField } from "../fields";
import { visitor } from "../visitor";

interface Props extends FieldProps {
  /** The model that an empty field stands for. */
  usual: string;
}

/** A shared server offers a list; on your own machine, any model can be named. */
export function ModelField({ usual, ...field }: Props) {
  if (!visitor.models) return <TextField placeholder={usual} {...field} />;
  const others = visitor.models.filter((model) => model !== usual).map((model) => [model, model] as const);
  return (
    <SelectField
      {...field}
      value={field.value === usual ? "" : field.value}
      options={[["", usual || "The default"], ...others]}
    />
  );
}
