import { useState } from "preact/hooks";
import { call, send } from "../api";
import { Failure } from "../controls";
import type { Case, Sharing, Study } from "../schema";
import { useAction } from "../useAction";
import { useLoaded } from "../useLoaded";
import { visitor } from "../visitor";
import "../styles/share.css";

type Visibility = Sharing["visibility"];

const CHOICES: Record<Visibility, readonly [name: string, audience: string]> = {
  private: ["Private", "only its owner and the operator"],
  unlisted: ["Unlisted", "anyone who has the link"],
  public: ["Public", "everyone, in the library, its search and the static site"],
};
const HOLDS = {
  traces: "its question, prompt, sentences, rollouts and every revision",
  cases: "every published version, but not the draft",
  studies:
    "its settings and report, and every private trace of its owner's in it, for as long as it is shared",
};
const NOUNS = { traces: "trace", cases: "case study", studies: "study" };

interface Thing extends Pick<Sharing, "id" | "title" | "visibility" | "can_change"> {
  kind: keyof typeof HOLDS;
}

interface Props {
  traceIds: readonly string[];
  /** With a case study, the choice is about it, and its private traces follow as unlisted. */
  caseStudy?: Case;
  studyId?: string;
}

export function Audience({ traceIds, caseStudy, studyId }: Props) {
  const [saves, setSaves] = useState(0);
  const { value: things, failure } = useLoaded(`${traceIds} ${saves}`, async (): Promise<Thing[]> => {
    if (!visitor.is_shared) return [];
    const traces = await Promise.all(
      [...new Set(traceIds)].map((id) => call<Sharing>(`/traces/${id}/sharing`)),
    );
    if (studyId) return [{ ...(await call<Study>(`/studies/${studyId}`)), kind: "studies" }];
    const now = caseStudy && (await call<Case>(`/cases/${caseStudy.id}`));
    return [
      ...(now ? [{ ...now, title: now.story.title, kind: "cases" as const }] : []),
      ...traces.map((trace) => ({ ...trace, kind: "traces" as const })),
    ];
  });
  if (!visitor.is_shared) {
    return (
      <p class="muted">
        This server answers only on this machine, and so do its links. For someone else,{" "}
        {studyId ? "download its figures and tables" : "export a page that works offline"}.
      </p>
    );
  }
  if (!things) return failure ? <Failure>{failure}</Failure> : <p class="audience" aria-busy="true" />;
  const split = caseStudy ? 1 : things.length;
  return (
    <Choice main={things.slice(0, split)} cited={things.slice(split)} onSaved={() => setSaves(saves + 1)} />
  );
}

function Choice({ main, cited, onSaved }: { main: Thing[]; cited: Thing[]; onSaved: () => void }) {
  const levels = Object.keys(CHOICES) as Visibility[];
  const current = levels.find((level) => main.some((thing) => thing.visibility === level)) ?? "private";
  const [picked, pick] = useState<Visibility | null>(null);
  const { run, failure, isBusy } = useAction();
  const chosen = picked ?? current;
  const hidden = chosen === "private" ? [] : cited.filter((thing) => thing.visibility === "private");
  const changes = [
    ...main.map((thing) => ({ thing, to: picked ?? thing.visibility })),
    ...hidden.map((thing) => ({ thing, to: "unlisted" as const })),
  ].filter(({ thing, to }) => thing.can_change && thing.visibility !== to);
  const apply = async () => {
    for (const { thing, to } of changes.toReversed())
      await send("PUT", `/${thing.kind}/${thing.id}/sharing`, { visibility: to });
    onSaved();
  };
  return (
    <div class="audience">
      <p role="status">
        <strong>{CHOICES[current][0]}.</strong> The link opens for {CHOICES[current][1]}.
      </p>
      {main.some((thing) => thing.can_change) && (
        <fieldset aria-label="Who can see it">
          {levels.map((level) => (
            <label key={level} class="check">
              <input type="radio" name="visibility" checked={chosen === level} onChange={() => pick(level)} />
              {CHOICES[level][0]}
            </label>
          ))}
        </fieldset>
      )}
      {changes.length > 0 && (
        <div class="consequences">
          <ul>
            {changes.map(({ thing, to }) => (
              <li key={thing.id}>
                The {NOUNS[thing.kind]} “{thing.title}” will be visible to{" "}
                {cited.includes(thing)
                  ? "whoever reads the case study, as an unlisted trace"
                  : CHOICES[to][1]}
                : {HOLDS[thing.kind]}.
              </li>
            ))}
          </ul>
          <button type="button" class="primary" disabled={isBusy} onClick={() => run(apply)}>
            {chosen === "private" ? "Make it private" : "Make it visible"}
          </button>
        </div>
      )}
      <Failure>{failure}</Failure>
    </div>
  );
}
