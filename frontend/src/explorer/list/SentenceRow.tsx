import { percent } from "../../format";
import { type Hover, useIsHovered } from "../../hover";
import type { Sentence } from "../../schema";
import { readable, stepName } from "../../steps";
import { TagChip } from "../../tags";
import { MathText } from "../../text/MathText";
import type { Importance } from "../measures";
import { SignedBar } from "./SignedBar";
import "../../styles/sentences.css";

interface Props {
  index: number;
  sentence: Sentence;
  reward: string;
  importance: Importance;
  hover: Hover;
  highlight?: string;
}

export function SentenceRow({ index, sentence, reward, importance, hover, highlight }: Props) {
  const isHovered = useIsHovered(hover, index);
  const { step } = sentence;
  const verdict = sentence.verdict[reward];
  const rose = (sentence.advantage[reward]?.estimate ?? 0) > 0;
  return (
    <div class={`sentence ${verdict ?? ""} ${isHovered ? "hovered" : ""}`}>
      <span class="number">{index}</span>
      <span>
        <TagChip tag={sentence.tags[0]} />
      </span>
      <span class="text">
        {step && step.kind !== "prose" && <span class="step-name">{stepName(step)} </span>}
        <MathText
          text={readable(sentence)
            .trim()
            .replace(/\n\s*\n/g, "\n")}
          highlight={highlight}
        />
        {step && step.strength !== null && (
          <span class="steering" title="Its confidence, and the strength that it was steered with">
            {" "}
            {step.confidence !== null && `${percent(step.confidence)} sure, `}ω {step.strength.toFixed(2)}
          </span>
        )}
      </span>
      {verdict === "anchor" || verdict === "undecided" ? (
        <span
          class={`verdict ${verdict === "anchor" ? (rose ? "rise" : "fall") : ""}`}
          role="img"
          aria-label={verdict}
          title={verdict}
        >
          {verdict === "undecided" ? "?" : rose ? "▲" : "▼"}
        </span>
      ) : (
        <span />
      )}
      <SignedBar measured={importance.measure.of(sentence, reward)} importance={importance} />
    </div>
  );
}
