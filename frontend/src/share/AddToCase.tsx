import { useState } from "preact/hooks";
import { call, post } from "../api";
import { Pending } from "../controls";
import { Form } from "../Form";
import { SelectField, TextArea, TextField } from "../fields";
import { count } from "../format";
import type { Case, CaseEntry, PinnedView } from "../schema";
import { useLoaded } from "../useLoaded";

export function AddToCase({ view }: { view: PinnedView }) {
  const { value: drafts, failure } = useLoaded("drafts", () => call<CaseEntry[]>("/drafts"));
  const [picked, pick] = useState<string | null>(null);
  const [title, setTitle] = useState("");
  const [text, setText] = useState("");
  const [added, setAdded] = useState<Case | null>(null);
  if (!drafts) return <Pending failure={failure} />;
  if (added) {
    return (
      <p role="status">
        This view is step {added.story.steps.length} of “{added.story.title || "Untitled"}”. Go on exploring,
        or <a href={`/cases/${added.id}/edit`}>edit the case study</a>.
      </p>
    );
  }
  const id = picked ?? drafts.find((draft) => draft.is_in_progress)?.id ?? "";
  const step = { text, view };
  const submit = async () =>
    setAdded(
      await (id ? post<Case>(`/cases/${id}/steps`, step) : post<Case>("/cases", { title, steps: [step] })),
    );
  const options = drafts.map(
    (draft) => [draft.id, `${draft.title || "Untitled"} (${count(draft.steps, "step")})`] as const,
  );
  return (
    <Form button="Add the step" onSubmit={submit}>
      {drafts.length > 0 && (
        <SelectField
          label="Case study"
          value={id}
          options={[...options, ["", "A new one"]]}
          onChange={pick}
        />
      )}
      {!id && <TextField label="Title of the new case study" spellcheck value={title} onChange={setTitle} />}
      <TextArea label="What this view shows" rows={5} value={text} onChange={setText}>
        <p class="hint">Markdown, with maths between dollars. You can write it later.</p>
      </TextArea>
    </Form>
  );
}
