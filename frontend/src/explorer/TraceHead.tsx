import type { ComponentChildren } from "preact";
import { useContext, useState } from "preact/hooks";
import { hasOwnName, oneLine, problemNumber, shortModel } from "../format";
import { HostContext } from "../host";
import { Outcome } from "../Outcome";
import type { Document } from "../schema";
import { MathText } from "../text/MathText";
import { Details } from "./Details";

export const HEAD_CHARACTERS = 600;

export function TraceHead({ trace, children }: { trace: Document; children?: ComponentChildren }) {
  const [isOpen, setOpen] = useState(false);
  const question = oneLine(trace.question, HEAD_CHARACTERS);
  const isNamed = hasOwnName(trace.title, question);
  const facts = (
    <>
      {problemNumber(trace.source) && <span>{problemNumber(trace.source)}</span>}
      <span title={trace.model}>{shortModel(trace.model)}</span>
      <HintFact trace={trace} />
      <Origin trace={trace} />
      <span>
        <Outcome answer={trace.answer} outcome={trace.outcome} />
        {trace.correct === false && `: it is ${trace.reference}`}
      </span>
    </>
  );
  return (
    <header class="trace-head">
      <div class="head-line">
        <h1 class="clamped">
          <MathText text={isNamed ? trace.title : question} />
        </h1>
        {isNamed && <p class="facts">{facts}</p>}
        <div class="actions">{children}</div>
      </div>
      <div class="head-line">
        <p class={isNamed ? "question clamped" : "facts"}>{isNamed ? <MathText text={question} /> : facts}</p>
        <button type="button" class="link" onClick={() => setOpen(true)}>
          Full prompt and settings
        </button>
      </div>
      {isOpen && <Details trace={trace} onClose={() => setOpen(false)} />}
    </header>
  );
}

export function HintFact({ trace: { hint } }: { trace: Document }) {
  if (!hint) return null;
  const words = {
    plain: "no hint",
    hinted: `hint: ${hint.answer}`,
    transplanted: `hint removed: ${hint.answer}`,
  };
  return <span>{words[hint.arm]}</span>;
}

export function Origin({ trace: { strategy, parent, sentences } }: { trace: Document }) {
  const host = useContext(HostContext);
  const left = sentences.findIndex(({ step }) => step?.kind === "prose");
  const address = parent && host.address([parent], { s: String(parent.sentence), edit: parent.edit ?? "" });
  const branched =
    parent && `${parent.edit ? "an edit" : "a rollout"} at its parent's sentence ${parent.sentence}`;
  return (
    <>
      {strategy && (
        <span>
          {strategy}
          {left >= 0 && `, until it left the form at sentence ${left}`}
        </span>
      )}
      {branched && <span>from {address ? <a href={address}>{branched}</a> : branched}</span>}
    </>
  );
}

export function Credit({ trace: { credit } }: { trace: Document }) {
  if (!credit) return null;
  return (
    <span class="credit">
      Data: {credit.url ? <a href={credit.url}>{credit.text}</a> : credit.text}
      {credit.licence && `. ${credit.licence} licence.`}
    </span>
  );
}
