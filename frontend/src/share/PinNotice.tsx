import { LINK_TARGET } from "../framing";
import { type Settings, serverAddress } from "../host";
import { unusualSettings } from "../pinning";
import type { Document, Job, Sharing, TraceEntry } from "../schema";

/** What the server embeds in the page of one trace or two. */
export interface ViewData {
  job: Job | null;
  documents: Document[];
  sharings: Sharing[];
  siblings: TraceEntry[];
  /** Null where the page follows new results. */
  pinned: Settings | null;
}

export function PinNotice({
  data: { documents, sharings, pinned },
  settings,
}: {
  data: ViewData;
  settings: Settings;
}) {
  if (!pinned) return null;
  const isOld = documents.some(
    ({ revision }, place) => revision !== null && revision < (sharings[place]?.revision ?? 0),
  );
  const newest = serverAddress(
    sharings.map(({ id }) => ({ id })),
    unusualSettings(documents.length, settings),
  );
  return (
    <p class={isOld ? "notice outdated" : "notice"}>
      Pinned to revision {documents.map(({ revision }) => revision).join(" and ")}.{" "}
      {isOld && "A newer revision exists. "}
      <a href={newest} target={LINK_TARGET}>
        Open the newest results
      </a>
    </p>
  );
}
