import type { ComponentChildren } from "preact";
import { post } from "../api";
import { Pending, SheetButton } from "../controls";
import { shortModel } from "../format";
import { type Settings, serverAddress } from "../host";
import { pin, unusualSettings } from "../pinning";
import type { Document, Permalink, PinnedView } from "../schema";
import { useLoaded } from "../useLoaded";
import { visitor } from "../visitor";
import { Addresses } from "./Addresses";
import { AddToCase } from "./AddToCase";
import { Audience } from "./Audience";

export function ViewActions({ documents, settings }: { documents: Document[]; settings: Settings }) {
  const view = pin(documents, settings);
  const pinned = (content: (view: PinnedView) => ComponentChildren) => () =>
    view ? (
      content(view)
    ) : (
      <p>
        These results are still changing. Let the job finish, or cancel it, and they become a revision that
        can be pinned.
      </p>
    );
  return (
    <>
      {visitor.can_write && (
        <SheetButton label="Add this view" title="Add this view to a case study">
          {pinned((view) => (
            <AddToCase view={view} />
          ))}
        </SheetButton>
      )}
      <SheetButton label="Share" title="Share this view">
        {pinned((view) => (
          <ShareView documents={documents} view={view} />
        ))}
      </SheetButton>
    </>
  );
}

function ShareView({ documents, view }: { documents: Document[]; view: PinnedView }) {
  // Without a key nothing can be stored, so the address spells the view out.
  const { value: path, failure } = useLoaded(JSON.stringify(view), async () =>
    visitor.can_write
      ? `/s/${(await post<Permalink>("/permalinks", view)).code}`
      : serverAddress(view.traces, unusualSettings(documents.length, view.settings)),
  );
  const revisions = documents.map(({ model, revision }) => `${shortModel(model)}, revision ${revision}`);
  return (
    <>
      <Audience traceIds={view.traces.map(({ id }) => id)} />
      {!path && <Pending failure={failure} />}
      {path && (
        <Addresses
          path={path}
          citation={{
            key: /^\/s\/(.+)/.exec(path)?.[1] ?? documents.map(({ id }) => id).join("-"),
            title: [...new Set(documents.map(({ title }) => title))].join(" and "),
            authors: "",
            note: `Anchorscope trace: ${revisions.join("; ")}`,
            date: new Date(),
          }}
        />
      )}
      <p class="muted">
        It holds this revision, selection, view, filters and zoom. Later rollouts never change it.
      </p>
    </>
  );
}
