import { useMemo } from "preact/hooks";
import { Comparison } from "../compare/Comparison";
import type { Setting } from "../compare/settings";
import { mount } from "../mount";
import { openingSettings } from "../pinning";
import { PinNotice, type ViewData } from "../share/PinNotice";
import { ViewActions } from "../share/ViewActions";
import { useUrlState } from "../useUrlState";

function ComparePage({ data }: { data: ViewData }) {
  const [settings, change] = useUrlState(useMemo(() => openingSettings<Setting>(2, data.pinned), [data]));
  const [left, right] = data.documents;
  return left && right ? (
    <Comparison
      {...{ left, right, settings, change }}
      isLive={!data.pinned}
      actions={<ViewActions documents={data.documents} settings={settings} />}
      notice={<PinNotice data={data} settings={settings} />}
    />
  ) : null;
}

mount<ViewData>((data) => <ComparePage data={data} />);
