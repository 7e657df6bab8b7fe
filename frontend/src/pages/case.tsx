import { useState } from "preact/hooks";
import { post } from "../api";
import { Reader } from "../cases/Reader";
import { Failure, Sheet } from "../controls";
import { isEmbed } from "../framing";
import { mount } from "../mount";
import type { Case } from "../schema";
import { Addresses } from "../share/Addresses";
import { Audience } from "../share/Audience";
import { Download } from "../share/Download";
import { useAction } from "../useAction";
import { visitor } from "../visitor";

function Actions({ caseStudy }: { caseStudy: Case }) {
  const { id, version, newest_version: newest, story, origin } = caseStudy;
  const [isSharing, setSharing] = useState(location.hash === "#share"); // The editor lands here on publishing.
  const { run, failure } = useAction();
  const fork = async () =>
    location.assign(`/cases/${(await post<Case>(`/cases/${id}/forks?version=${version}`)).id}/edit`);
  const close = () => {
    setSharing(false);
    history.replaceState(null, "", location.pathname + location.search);
  };
  return (
    <>
      {origin && (
        <p class="notice">
          Forked from <a href={`/cases/${origin.id}?version=${origin.version}`}>{origin.title}</a>
        </p>
      )}
      {version !== newest && (
        <p class="notice outdated">
          A newer version exists. <a href={`/cases/${id}`}>Open version {newest}</a>
        </p>
      )}
      <div class="actions">
        <button type="button" onClick={() => setSharing(true)}>
          Share
        </button>
        <Download label="Export" path={`/cases/${id}/export?version=${version}`} />
        {visitor.can_write && (
          <button type="button" onClick={() => run(fork)}>
            Fork
          </button>
        )}
        {caseStudy.can_change && (
          <a class="button" href={`/cases/${id}/edit`}>
            Edit
          </a>
        )}
        <Failure>{failure}</Failure>
      </div>
      {isSharing && (
        <Sheet title={`Share version ${version}`} onClose={close}>
          <Audience
            caseStudy={caseStudy}
            traceIds={story.steps.flatMap(({ view }) => view?.traces.map(({ id }) => id) ?? [])}
          />
          <Addresses
            path={`/cases/${id}?version=${version}`}
            citation={{
              ...story,
              key: `${id}-${version}`,
              note: `Anchorscope case study, version ${version}`,
              date: new Date(caseStudy.dated * 1000),
            }}
          />
        </Sheet>
      )}
    </>
  );
}

mount<{ published: Case }>(({ published }) => (
  <Reader caseStudy={published}>{!isEmbed && <Actions caseStudy={published} />}</Reader>
));
