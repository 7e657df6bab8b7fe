/** The page with no server: an exported file, a page of the static site, or a notebook's output. */

import "../styles/base.css";
import { useContext, useMemo } from "preact/hooks";
import { Reader } from "../cases/Reader";
import { Failure } from "../controls";
import { Explorer } from "../explorer/Explorer";
import { TraceHead } from "../explorer/TraceHead";
import type { Setting } from "../explorer/view";
import { isFramed } from "../framing";
import { HostContext, type Settings } from "../host";
import { embeddedData, show } from "../mount";
import { openingSettings } from "../pinning";
import type { Document } from "../schema";
import { useLocalState, useUrlState } from "../useUrlState";
import { type Held, hostOf, unpack } from "./held";
import { StaticLibrary } from "./StaticLibrary";

// A frame has no address of its own to keep the view in, and a fixed size.
const useSettings = isFramed ? useLocalState : useUrlState;

function Trace({ trace, pinned }: { trace: Document; pinned: Settings }) {
  const host = useContext(HostContext);
  const [settings, change] = useSettings(useMemo(() => openingSettings<Setting>(1, pinned), []));
  const source = useMemo(() => host.source(trace), []);
  return (
    <div class={isFramed ? "trace fitted" : "trace"}>
      <TraceHead trace={trace} />
      <Explorer {...{ trace, source, settings, change }} isFitted={isFramed} />
    </div>
  );
}

function Page({ held }: { held: Held }) {
  const trace = held.traces?.[0]?.document;
  return (
    <HostContext.Provider value={hostOf(held)}>
      {held.kind === "trace" && trace && <Trace trace={trace} pinned={held.settings} />}
      {held.kind === "case" && <Reader caseStudy={held.case} />}
      {held.kind === "library" && (
        <div class="page wide">
          <StaticLibrary {...held} />
        </div>
      )}
    </HostContext.Provider>
  );
}

const UNREADABLE =
  "This file is damaged, or this browser is too old to read it. Export it again, or try a newer browser.";

unpack(embeddedData()).then(
  (held) => show(<Page held={held} />),
  () => show(<Failure>{UNREADABLE}</Failure>),
);
