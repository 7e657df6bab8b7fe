import { call } from "../api";
import { Failure } from "../controls";
import { binder, type FieldProps, SelectField } from "../fields";
import { useLoaded } from "../useLoaded";
import { type MethodName, needsJudge } from "./MethodChoice";
import { ModelField } from "./ModelField";

type Judges = Record<"judge" | "critic", string>;

interface Props {
  value: Judges;
  methods: readonly MethodName[];
  /** Whether a behaviour needs a judge, whatever the methods are. */
  isJudged?: boolean;
  onChange: (changes: Partial<Judges>) => void;
}

/** The judge and the critic, where the methods need them. */
export function JudgeFields({ value, methods, isJudged, onChange }: Props) {
  const bind = binder(value, onChange);
  return (
    <>
      {(isJudged || needsJudge(methods)) && (
        <ModelField label="Judge" usual="The server's judge, or else the trace's model" {...bind("judge")} />
      )}
      {methods.includes("critic") && <CriticField label="Critic" {...bind("critic")} />}
    </>
  );
}

function CriticField(field: FieldProps) {
  const { value: names, failure } = useLoaded("critics", () => call<string[]>("/critics"));
  const unchosen = names?.length === 0 ? "None is trained: run `anchorscope critic NAME`" : "Choose one";
  return (
    <SelectField {...field} options={[["", unchosen], ...(names ?? []).map((name) => [name, name] as const)]}>
      <Failure>{failure}</Failure>
    </SelectField>
  );
}
