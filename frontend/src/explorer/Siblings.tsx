import { whoWrote } from "../library/Card";
import { Sparkline } from "../library/Sparkline";
import { Outcome } from "../Outcome";
import type { TraceEntry } from "../schema";

export function Siblings({ traceId, siblings }: { traceId: string; siblings: TraceEntry[] }) {
  if (!siblings[0]) return null;
  return (
    <>
      <button type="button" popovertarget="siblings">
        Other traces of this problem
      </button>
      <div id="siblings" class="menu" popover="auto">
        <ul>
          {siblings.map((entry) => (
            <li key={entry.id}>
              <Sparkline entry={entry} />
              <a href={`/traces/${entry.id}`}>
                {whoWrote(entry)}
                <Outcome answer={entry.answer} outcome={entry.outcome} />
              </a>
              <a class="button" href={`/compare?a=${traceId}&b=${entry.id}`}>
                Compare
              </a>
            </li>
          ))}
        </ul>
        <a href={`/?problem=${siblings[0].problem}`}>All of them, in the library</a>
      </div>
    </>
  );
}
