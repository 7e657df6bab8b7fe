import type { ComponentChildren } from "preact";
import { Failure } from "./controls";
import { useAction } from "./useAction";
import "./styles/form.css";

interface Props {
  button: string;
  /** Beside the button: what pressing it will do. */
  remark?: string;
  isReady?: boolean;
  onSubmit: () => Promise<unknown>;
  children: ComponentChildren;
}

export function Form({ button, remark, isReady = true, onSubmit, children }: Props) {
  const { run, failure, isBusy } = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    run(onSubmit);
  };
  return (
    <form class="form" onSubmit={submit}>
      {children}
      <Failure>{failure}</Failure>
      <p class="actions">
        <button type="submit" class="primary" disabled={isBusy || !isReady}>
          {button}
        </button>
        {remark && <span class="muted">{remark}</span>}
      </p>
    </form>
  );
}
