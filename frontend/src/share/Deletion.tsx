import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Refused, send } from "../api";
import { Failure, SheetButton } from "../controls";
import { useAction } from "../useAction";

const CITED = 409;

interface Props {
  path: string;
  title: string;
  /** Where to go once it is gone. */
  after: string;
  children: ComponentChildren;
}

export function Deletion(props: Props) {
  return (
    <SheetButton label="Delete" title={props.title}>
      {() => <Confirmation {...props} />}
    </SheetButton>
  );
}

function Confirmation({ path, after, children }: Props) {
  const [isWarned, setWarned] = useState(false);
  const { run, failure, isBusy } = useAction();
  const remove = () =>
    send("DELETE", isWarned ? `${path}?force=true` : path).then(
      () => location.assign(after),
      (error) => {
        setWarned(error instanceof Refused && error.status === CITED);
        throw error;
      },
    );
  return (
    <div class="stack">
      <p>{children} This cannot be undone.</p>
      <Failure>{failure}</Failure>
      <button type="button" class="primary danger" disabled={isBusy} onClick={() => run(remove)}>
        {isWarned ? "Delete it anyway" : "Delete it"}
      </button>
    </div>
  );
}
