import { request } from "../api";
import { Failure } from "../controls";
import { useAction } from "../useAction";

/** Unlike a link, it shows that the file is being made, and why it could not be. */
export function Download({ path, label, name }: { path: string; label: string; name?: string }) {
  const { run, failure, isBusy } = useAction();
  const save = async () => {
    const response = await request(path);
    const href = URL.createObjectURL(await response.blob());
    const download = /filename="(.+)"/.exec(response.headers.get("content-disposition") ?? "")?.[1];
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return (
    <>
      <button type="button" aria-label={name} aria-busy={isBusy} onClick={() => run(save)}>
        {isBusy ? "Preparing…" : label}
      </button>
      <Failure>{failure}</Failure>
    </>
  );
}
