import { useState } from "preact/hooks";
import { post } from "../api";
import { Failure, Switch } from "../controls";
import { binder, TextArea, TextField } from "../fields";
import type { Case, PinnedView, Step } from "../schema";
import { Deletion } from "../share/Deletion";
import { useAction } from "../useAction";
import { LiveFigure } from "./LiveFigure";
import { Reader } from "./Reader";
import { useSavedDraft } from "./useSavedDraft";

export function Editor({ initial }: { initial: Case }) {
  const draft = useSavedDraft(initial);
  const { story, saved, edit } = draft;
  const { steps } = story;
  const [mode, setMode] = useState("write");
  const [activeId, activate] = useState(steps[0]?.id);
  const [removed, setRemoved] = useState<{ step: Step; place: number } | null>(null);
  const { run, failure, isBusy } = useAction();
  const active = Math.max(
    0,
    steps.findIndex(({ id }) => id === activeId),
  );

  const change = (place: number, changes: Partial<Step>) =>
    edit({ steps: steps.map((step, at) => (at === place ? { ...step, ...changes } : step)) });
  const insert = (step: Step, place: number, among = steps) => {
    edit({ steps: among.toSpliced(place, 0, step) });
    activate(step.id);
  };
  const add = (view: PinnedView | null, place: number) =>
    insert({ id: crypto.getRandomValues(new Uint32Array(2)).join("-"), text: "", view }, place);
  const publish = async () => {
    await draft.sync();
    if (!draft.isSaved) return;
    await post(`/cases/${saved.id}/versions`);
    location.assign(`/cases/${saved.id}#share`);
  };
  const bind = binder<"title" | "authors" | "introduction">(story, edit);

  const bar = (
    <div class="editor-bar">
      <Switch
        label="Mode"
        value={mode}
        options={[
          ["write", "Write"],
          ["preview", "Preview"],
        ]}
        onChange={setMode}
      />
      <span class="muted" role="status">
        {draft.isSaved ? "Saved" : draft.failure ? "Not saved" : "Saving…"}
      </span>
      <button type="button" class="primary" disabled={isBusy} onClick={() => run(publish)}>
        Publish
      </button>
      <Failure>{draft.failure ?? failure}</Failure>
    </div>
  );
  if (mode === "preview") return <Reader caseStudy={{ ...saved, story }}>{bar}</Reader>;

  return (
    <div class="story editing">
      <article class="form">
        <h1>Edit a case study</h1>
        {bar}
        <TextField label="Title" spellcheck {...bind("title")} />
        <TextField label="Authors" {...bind("authors")} />
        <TextArea
          label="Introduction"
          placeholder="Markdown, with maths between dollars"
          {...bind("introduction")}
        />
        {steps.map((step, place) => {
          const others = steps.toSpliced(place, 1);
          const move = (by: number, text: string, way: string) => (
            <button
              type="button"
              aria-label={`Move step ${place + 1} ${way}`}
              disabled={!steps[place + by]}
              onClick={() => insert(step, place + by, others)}
            >
              {text}
            </button>
          );
          return (
            <section
              key={step.id}
              class="step"
              aria-current={place === active && "step"}
              onFocusIn={() => activate(step.id)}
            >
              <div class="step-tools">
                <label for={step.id}>Step {place + 1}</label>
                {move(-1, "↑", "up")}
                {move(1, "↓", "down")}
                <button
                  type="button"
                  aria-label={`Remove step ${place + 1}`}
                  onClick={() => {
                    setRemoved({ step, place });
                    edit({ steps: others });
                  }}
                >
                  Remove
                </button>
              </div>
              <textarea
                id={step.id}
                value={step.text}
                onInput={(event) => change(place, { text: event.currentTarget.value })}
              />
            </section>
          );
        })}
        <p class="actions">
          <button type="button" onClick={() => add(null, steps.length)}>
            Add a step of text
          </button>
          {removed && !steps.some(({ id }) => id === removed.step.id) && (
            <button type="button" onClick={() => insert(removed.step, removed.place)}>
              Put back step {removed.place + 1}
            </button>
          )}
          <Deletion path={`/cases/${saved.id}`} title="Delete this case study" after="/cases">
            Its draft and every published version go. Its traces stay.
          </Deletion>
        </p>
        <p class="hint">
          For a view of another trace, open it from the <a href="/">library</a> and choose “Add this view”.{" "}
          {saved.newest_version && (
            <a href={`/cases/${saved.id}`}>Readers see version {saved.newest_version}.</a>
          )}
        </p>
      </article>
      <LiveFigure steps={steps} active={active} withheld={saved.withheld}>
        {(view, isChanged) =>
          view && (
            <>
              <span class="muted">Step {active + 1}</span>
              <button type="button" disabled={!isChanged} onClick={() => change(active, { view })}>
                Pin this view
              </button>
              <button type="button" onClick={() => add(view, active + 1)}>
                Add as a new step
              </button>
            </>
          )
        }
      </LiveFigure>
    </div>
  );
}
