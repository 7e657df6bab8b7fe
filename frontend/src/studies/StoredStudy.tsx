import { useState } from "preact/hooks";
import { SheetButton } from "../controls";
import { filled, TextField } from "../fields";
import { count } from "../format";
import { ModelField } from "../submit/ModelField";
import { Start } from "./Start";
import { type Methods, methodFields, StudyMethods } from "./StudyMethods";

interface Props {
  label: string;
  /** A search of the library, or another study. */
  source: object;
  size: number;
}

export function StoredStudy({ label, source, size }: Props) {
  return (
    <SheetButton label={label} title={`A study of ${count(size, "trace")}`}>
      {() => <Proposal source={source} />}
    </SheetButton>
  );
}

function Proposal({ source }: { source: object }) {
  const [title, setTitle] = useState("");
  const [model, setModel] = useState("");
  const [chosen, choose] = useState<Methods>({ methods: [], judge: "", critic: "" });
  const { methods } = chosen;
  const plan =
    methods.length > 0 ? { methods, ...methodFields(chosen), conditions: [filled({ model })] } : {};
  return (
    <div class="form">
      <p>It reports on these traces as they are now, with no model.</p>
      <TextField label="Title" value={title} onChange={setTitle} />
      <details>
        <summary>First add methods to each, such as a judge</summary>
        <div class="form">
          <StudyMethods value={chosen} onChange={choose} />
          <ModelField label="Model" value={model} usual="Each trace's own" onChange={setModel} />
        </div>
      </details>
      <Start proposal={{ ...source, title, plan }} version={JSON.stringify(plan)} />
    </div>
  );
}
