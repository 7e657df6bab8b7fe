import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { type Options, optionElements } from "./controls";
import "./styles/form.css";

export interface FieldProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  /** What goes under it, such as a hint. */
  children?: ComponentChildren;
}

type TextProps = FieldProps & { placeholder?: string; spellcheck?: boolean };

function useField<Props extends FieldProps>({ label, onChange, children, ...attributes }: Props) {
  const id = useId();
  const onInput = (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value);
  const labelled = (control: ComponentChildren) => (
    <div>
      <label for={id}>{label}</label>
      {control}
      {children}
    </div>
  );
  return [labelled, { ...attributes, id, onInput }] as const;
}

export function TextField(props: TextProps & { inputmode?: "decimal" | "numeric" }) {
  const [labelled, attributes] = useField(props);
  return labelled(<input type="text" spellcheck={false} {...attributes} />);
}

export function PasswordField(props: FieldProps) {
  const [labelled, attributes] = useField(props);
  return labelled(<input type="password" autocomplete="current-password" required {...attributes} />);
}

export function TextArea(props: TextProps & { rows?: number; autofocus?: boolean }) {
  const [labelled, attributes] = useField(props);
  return labelled(<textarea {...attributes} />);
}

export function SelectField({ options, ...props }: FieldProps & { options: Options }) {
  const [labelled, attributes] = useField(props);
  return labelled(<select {...attributes}>{optionElements(options)}</select>);
}

/** Gives a field its `value` and `onChange`, by its name in `values`. */
export function binder<Name extends string>(
  values: Record<Name, string>,
  change: (changes: Partial<Record<Name, string>>) => void,
) {
  return (name: Name) => ({
    value: values[name],
    onChange: (value: string) => change({ [name]: value } as Record<Name, string>),
  });
}

/** What is left empty takes its default. */
export function filled(fields: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value.trim() !== ""));
}
