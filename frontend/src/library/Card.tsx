import { useContext } from "preact/hooks";
import { count, hasOwnName, points, problemNumber, shortModel } from "../format";
import { HostContext } from "../host";
import { Outcome } from "../Outcome";
import type { ProblemCard, TraceEntry } from "../schema";
import { MathText } from "../text/MathText";
import { visitor } from "../visitor";
import { Sparkline } from "./Sparkline";

export function Card({ card, search, isAlone }: { card: ProblemCard; search: string; isAlone: boolean }) {
  const isNamed = hasOwnName(card.title, card.question);
  const pair = contrastingPair(card.traces);
  const { address } = useContext(HostContext);
  const comparison = pair && address(pair.map(({ id }) => ({ id })));
  return (
    <li class="card">
      <header>
        <h2 class="clamped">
          <MathText text={isNamed ? card.title : card.question} highlight={search} />
        </h2>
        <span class="muted">{card.traces.map(({ source }) => problemNumber(source)).find(Boolean)}</span>
        {comparison && <a href={comparison}>Compare</a>}
      </header>
      {isNamed && (
        <p class="question clamped">
          <MathText text={card.question} highlight={search} />
        </p>
      )}
      <ul>
        {card.traces.map((entry) => (
          <Entry key={entry.id} entry={entry} search={search} />
        ))}
      </ul>
      {!isAlone && card.count > card.traces.length && (
        <a href={`/?problem=${card.id}`}>All {count(card.count, "trace")}</a>
      )}
    </li>
  );
}

/** By choice, two of one model that ended differently. */
function contrastingPair(traces: TraceEntry[]): [TraceEntry, TraceEntry] | undefined {
  const neighbours = traces
    .slice(1)
    .map((entry, place) => [traces[place], entry] as [TraceEntry, TraceEntry]);
  return neighbours.find(([a, b]) => a.model === b.model && a.outcome !== b.outcome) ?? neighbours[0];
}

/** The set-up leads, since it is what tells one model's traces apart. */
export function whoWrote({ setup, model }: TraceEntry): string {
  return [setup, shortModel(model)].filter(Boolean).join(" · ");
}

function Entry({ entry, search }: { entry: TraceEntry; search: string }) {
  const { anchor, match } = entry;
  const excerpt = match ?? anchor;
  const { address } = useContext(HostContext);
  return (
    <li>
      <a class="trace-entry" href={address([{ id: entry.id }], { s: String(match?.sentence ?? "") })}>
        <Sparkline entry={entry} />
        <span class="who">
          <span title={entry.model}>{whoWrote(entry)}</span>
          <Outcome answer={entry.answer} outcome={entry.outcome} />
        </span>
        <span class="what">
          <span class="muted">
            {match && `Closest to the search: sentence ${match.sentence}`}
            {!match && anchor && (
              <>
                <strong class={anchor.advantage > 0 ? "rise" : "fall"}>
                  {anchor.advantage > 0 ? "▲" : "▼"} {points(anchor.advantage)} points
                </strong>{" "}
                at sentence {anchor.sentence} of {entry.sentences}
                {entry.anchors > 1 && `, and ${count(entry.anchors - 1, "more anchor")}`}
              </>
            )}
            {!excerpt && count(entry.sentences, "sentence")}
            {entry.revision === null && ", still running"}
            {visitor.is_shared && entry.visibility !== "public" && (
              <span class="badge">{entry.visibility}</span>
            )}
          </span>
          <span class={excerpt ? "" : "muted"}>
            <MathText text={excerpt?.text ?? entry.finding} highlight={match ? search : ""} />
          </span>
        </span>
      </a>
    </li>
  );
}
