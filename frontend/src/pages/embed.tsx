import { useMemo } from "preact/hooks";
import { OpenLink } from "../controls";
import { Fitted } from "../Fitted";
import { mount } from "../mount";
import { openingSettings } from "../pinning";
import { PinNotice, type ViewData } from "../share/PinNotice";
import { useLocalState } from "../useUrlState";

function Embed({ data }: { data: ViewData }) {
  const { documents, pinned } = data;
  const asked = () => ({ ...pinned, ...Object.fromEntries(new URLSearchParams(location.search)) });
  // Not in the address: that would fill the history of the page around it.
  const [settings, change] = useLocalState(useMemo(() => openingSettings(documents.length, asked()), []));
  return (
    <Fitted
      {...{ documents, settings, change }}
      hasKeys
      actions={<OpenLink address={location.pathname.replace("/embed", "") + location.search} />}
      notice={<PinNotice data={data} settings={settings} />}
    />
  );
}

mount<ViewData>((data) => <Embed data={data} />);
