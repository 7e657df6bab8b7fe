import { filled } from "../fields";
import { JudgeFields } from "../submit/JudgeFields";
import { METHOD_NAMES, MethodChoice, type MethodName, needsJudge } from "../submit/MethodChoice";

export interface Methods {
  methods: MethodName[];
  judge: string;
  critic: string;
}

export function methodFields({ methods, judge, critic }: Methods): object {
  return filled({
    judge: needsJudge(methods) ? judge : "",
    critic: methods.includes("critic") ? critic : "",
  });
}

export function StudyMethods({ value, onChange }: { value: Methods; onChange: (value: Methods) => void }) {
  return (
    <>
      <MethodChoice
        offered={METHOD_NAMES}
        chosen={value.methods}
        onChoose={(methods) => onChange({ ...value, methods })}
      />
      <JudgeFields
        value={value}
        methods={value.methods}
        onChange={(changes) => onChange({ ...value, ...changes })}
      />
    </>
  );
}
