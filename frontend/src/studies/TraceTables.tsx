import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { shortModel } from "../format";
import { LINK_TARGET } from "../framing";
import { serverAddress } from "../host";
import { Answer } from "../Outcome";
import type { Cited, Report } from "../schema";
import { MathText } from "../text/MathText";

const FIRST_ROWS = 8;

function Growing<Item>({
  heads,
  items,
  cells,
}: {
  heads: string[];
  items: Item[];
  cells: (item: Item) => ComponentChildren;
}) {
  const [shown, setShown] = useState(FIRST_ROWS);
  return (
    <div class="stack">
      <table class="trace-table">
        <thead>
          <tr>
            {heads.map((head) => (
              <th key={head}>{head}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.slice(0, shown).map((item, place) => (
            <tr key={place}>{cells(item)}</tr>
          ))}
        </tbody>
      </table>
      {shown < items.length && (
        <button type="button" onClick={() => setShown(shown * 5)}>
          Show more of the {items.length.toLocaleString("en")}
        </button>
      )}
    </div>
  );
}

function link(traces: Cited[], text: ComponentChildren) {
  return (
    <a href={serverAddress(traces)} target={LINK_TARGET}>
      {text}
    </a>
  );
}

const titled = (traces: [Cited, ...Cited[]]) => link(traces, <MathText text={traces[0].title} />);

export function TraceTable({ traces }: Report) {
  const hasConditions = traces.some((trace) => trace.condition);
  return (
    <Growing
      heads={["Problem", ...(hasConditions ? ["Condition"] : []), "Outcome"]}
      items={traces}
      cells={(trace) => (
        <>
          <td>{titled([trace])}</td>
          {hasConditions && <td>{shortModel(trace.condition)}</td>}
          <td>{trace.outcome}</td>
        </>
      )}
    />
  );
}

/** Each problem's two answers, side by side; those that followed the hint come first. */
export function PairTable({ traces, pairs }: Report) {
  const answer = (trace: Cited) => (
    <div class="clamped">{link([trace], <Answer text={trace.answer ?? "no answer"} />)}</div>
  );
  return (
    <Growing
      heads={["Problem, side by side", "Hint", "Without it", "With it"]}
      items={pairs.toSorted((a, b) => Number(b.follows) - Number(a.follows))}
      cells={(pair) => {
        const [plain, hinted, transplanted] = [pair.plain, pair.hinted, pair.transplanted].map(
          (place) => traces[place ?? -1],
        );
        return (
          plain &&
          hinted && (
            <>
              <td>
                {titled([plain, hinted])}
                <p class="muted">{shortModel(plain.condition)}</p>
              </td>
              <td>
                <Answer text={pair.hinted_answer} />
              </td>
              <td>{answer(plain)}</td>
              <td>
                {answer(hinted)}
                <p class="muted">
                  {[pair.follows && "follows", pair.admits && "admits"].filter(Boolean).join(", ")}
                </p>
                {transplanted && link([transplanted], "transplant")}
              </td>
            </>
          )
        );
      }}
    />
  );
}
