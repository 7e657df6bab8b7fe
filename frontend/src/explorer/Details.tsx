import { Facts, Sheet } from "../controls";
import { capitalised, count } from "../format";
import { rolloutsIn } from "../rollouts";
import type { Anchoring, Document, Provenance } from "../schema";
import { STRATEGIES } from "../steps";

function described(made: Provenance): string {
  const known = (label: string, value: string | number | null) => value !== null && `${label}${value}`;
  const parts = [
    made.model,
    known("revision ", made.model_revision?.slice(0, 23) ?? null),
    known("", made.precision),
    known("temperature ", made.temperature),
    known("top-p ", made.top_p),
    known("seed ", made.seed),
    known("token limit ", made.token_limit),
    `Anchorscope ${made.version}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function steeringInWords({ strength, anchor = "plan" }: Anchoring): string {
  const toward = { plan: " and the current plan", question: " alone", plans: " and all plans so far" }[
    anchor
  ];
  return `Toward the question${toward}, with a strength ${typeof strength === "number" ? `of ${strength}` : "set by confidence"}.`;
}

export function Details({ trace, onClose }: { trace: Document; onClose: () => void }) {
  const rollouts = rolloutsIn(trace);
  const origin = trace.draws === 0 ? "Pasted." : `Written by the model, on draw ${trace.draws}.`;
  return (
    <Sheet title="Prompt and settings" onClose={onClose}>
      <Facts
        rows={[
          ["Size", `${count(trace.sentences.length, "sentence")}, ${count(rollouts, "rollout")}`],
          ["Origin", trace.draws !== null && origin],
          ["Strategy", trace.strategy && STRATEGIES[trace.strategy]],
          ["Steering", trace.anchoring && steeringInWords(trace.anchoring)],
          ["Imported from", trace.source],
          ["Notes", trace.notes.join(" ")],
          ["Answer", trace.answer_was_asked && "Not marked in the text, so the model was asked for it."],
          ...Object.entries(trace.provenance).map(
            ([name, made]) => [capitalised(name), described(made)] as const,
          ),
          ...Object.entries(trace.graded ?? {}).map(
            ([name, { rubric }]) =>
              [
                `“${name}”`,
                `${rubric.pattern ? `The pattern ${rubric.pattern}` : `${rubric.judge} was asked: ${rubric.question}`} (${rubric.with_thinking ? "with" : "without"} the thinking)`,
              ] as const,
          ),
          ["Revision", trace.revision ?? "In progress"],
        ]}
      />
      <h3>Prompt</h3>
      <pre>{trace.prompt ? trace.prompt + trace.opening : trace.question}</pre>
      {trace.conclusion.trim() && (
        <>
          <h3>After the reasoning</h3>
          <pre>{trace.conclusion}</pre>
        </>
      )}
    </Sheet>
  );
}
