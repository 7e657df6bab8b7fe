import { useAction } from "../useAction";

export function ActionLink({ action, children }: { action: () => Promise<void>; children: string }) {
  const { run, failure, isBusy } = useAction();
  return (
    <>
      <button type="button" class="link" disabled={isBusy} onClick={() => run(action)}>
        {children}
      </button>
      {failure && (
        <span class="fall" role="alert">
          {" "}
          {failure}
        </span>
      )}
    </>
  );
}
