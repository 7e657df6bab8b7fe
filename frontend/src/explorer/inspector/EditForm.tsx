import { useState } from "preact/hooks";
import { SheetButton } from "../../controls";
import { Form } from "../../Form";
import { binder, TextArea, TextField } from "../../fields";
import { count } from "../../format";
import type { WhatIf } from "../../schema";
import { readable } from "../../steps";
import { ModelField } from "../../submit/ModelField";
import { MathText } from "../../text/MathText";
import type { View } from "../view";

type Kind = WhatIf["edit"]["kind"];

export const KINDS: Record<Kind, { verb: string; done: string; does: string }> = {
  delete: { verb: "Delete", done: "Deleted", does: "The model goes on without it, and may write it again." },
  rewrite: { verb: "Rewrite", done: "Rewritten", does: "The model goes on from your text." },
  insert: { verb: "Insert after", done: "Followed by", does: "The model goes on from your text." },
  hide: { verb: "Hide", done: "Hidden", does: "It stays in place, and no later token can attend to it." },
  strengthen: { verb: "Strengthen", done: "Strengthened", does: "Every later token is steered toward it." },
};

interface Props {
  view: View;
  index: number;
  kind: Kind;
  text?: string;
}

export function EditButton({ label, ...props }: Props & { label?: string }) {
  const { verb } = KINDS[props.kind];
  const title = `${verb} sentence ${props.index}`;
  return props.view.source.editor ? (
    <SheetButton kind="link" label={label ?? verb} title={title} spoken={label ? undefined : title}>
      {(close) => <EditForm {...props} onStart={close} />}
    </SheetButton>
  ) : null;
}

function EditForm({ view, index, kind, text, onStart }: Props & { onStart: () => void }) {
  const { trace, source } = view;
  const original = (readable(trace.sentences[index]) ?? "").trim();
  const [typed, setTyped] = useState({
    text: text ?? (kind === "rewrite" ? original : ""),
    keep: "",
    strength: "",
    rollouts: "",
    model: "",
  });
  const later = trace.sentences.length - 1 - index;
  const bind = binder(typed, (changes) => setTyped({ ...typed, ...changes }));
  const numberField = (name: keyof typeof typed, label: string, placeholder: string) => (
    <TextField inputmode="decimal" {...{ label, placeholder }} {...bind(name)} />
  );
  const submit = async () => {
    const { keep, strength, rollouts, model } = typed;
    const edit = { sentence: index, kind, text: typed.text, keep: keep || 0, strength: strength || null };
    await source.editor?.edit(edit, { rollouts: rollouts || null, model });
    view.change({ s: String(index), edit: "" });
    onStart();
  };
  return (
    <Form button="Roll out from here" remark={KINDS[kind].does} onSubmit={submit}>
      <p class="quoted">
        <MathText text={original} />
      </p>
      {(kind === "rewrite" || kind === "insert") && (
        <TextArea label="New text" rows={3} autofocus {...bind("text")} />
      )}
      <div class="columns narrow">
        {later > 0 && numberField("keep", "Later sentences to keep", `0, of ${count(later, "sentence")}`)}
        {kind === "strengthen" && numberField("strength", "Strength", "2")}
        {numberField("rollouts", "Rollouts", "48")}
      </div>
      <ModelField label="Model" usual={trace.model} {...bind("model")} />
    </Form>
  );
}
