import { MathText } from "./text/MathText";

/** Models box bare LaTeX, so an answer that holds any is typeset whole. */
export function Answer({ text }: { text: string }) {
  return <MathText text={/[\\^_]/.test(text) && !/\$|\\[([]/.test(text) ? `\\(${text}\\)` : text} />;
}

export function Outcome({ answer, outcome }: { answer: string | null; outcome: string }) {
  const mark = { correct: ["rise", "✓"], incorrect: ["fall", "✗"] }[outcome];
  return (
    <span class="outcome">
      {answer !== null && (
        <>
          answered{" "}
          <strong>
            <Answer text={answer} />
          </strong>{" "}
        </>
      )}
      {Array.isArray(mark) ? (
        <span class={mark[0]}>
          {mark[1]} {outcome}
        </span>
      ) : (
        (answer === null || outcome !== "not graded") && <strong>{outcome}</strong>
      )}
    </span>
  );
}
