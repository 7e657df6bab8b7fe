import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { LINK_TARGET } from "./framing";

export type Options = readonly (readonly [value: string, text: string, isDisabled?: boolean])[];

interface ChoiceProps {
  label: string;
  value: string;
  options: Options;
  onChange: (value: string) => void;
}

export function optionElements(options: Options) {
  return options.map(([value, text, isDisabled]) => (
    <option key={value} value={value} disabled={isDisabled}>
      {text}
    </option>
  ));
}

export function Select({ label, value, options, onChange }: ChoiceProps) {
  return (
    <select
      aria-label={label}
      title={label}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      {optionElements(options)}
    </select>
  );
}

export function Switch({
  label,
  value,
  options,
  onChange,
  kind = "switch",
}: ChoiceProps & { kind?: string }) {
  return (
    <fieldset class={kind} aria-label={label}>
      {options.map(([option, text]) => (
        <button type="button" key={option} aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

export function Failure({ children }: { children: ComponentChildren }) {
  return children ? (
    <p class="failure" role="alert">
      {children}
    </p>
  ) : null;
}

/** In place of what has not arrived. */
export function Pending({ failure }: { failure: string | undefined }) {
  return failure ? <Failure>{failure}</Failure> : <p class="empty">Loading…</p>;
}

/** Without a share, it shows only that work goes on. */
export function Progress({ share }: { share: number | null }) {
  return <progress aria-label="Progress" value={share ?? undefined} />;
}

/** Open for as long as it is rendered. */
export function Sheet({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class="sheet" aria-label={title} onClose={onClose} {...{ closedby: "any" }}>
      <form method="dialog" class="sheet-head">
        <h2>{title}</h2>
        <button type="submit">Close</button>
      </form>
      {children}
    </dialog>
  );
}

export function Facts({
  rows,
}: {
  rows: readonly (readonly [name: ComponentChildren, value: ComponentChildren])[];
}) {
  return (
    <dl class="fact-list">
      {rows.map(
        ([name, value], place) =>
          value && (
            <div key={place}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** A button, and the sheet that it opens. */
export function SheetButton({
  label,
  title = label,
  kind,
  spoken,
  children,
}: {
  label: string;
  /** For a screen reader, where the label needs its surroundings. */
  spoken?: string | undefined;
  title?: string;
  kind?: string;
  children: (close: () => void) => ComponentChildren;
}) {
  const [isOpen, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <button type="button" class={kind} aria-label={spoken} onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && (
        <Sheet title={title} onClose={close}>
          {children(close)}
        </Sheet>
      )}
    </>
  );
}

export function OpenLink({ address }: { address: string | undefined }) {
  return address ? (
    <a href={address} target={LINK_TARGET}>
      Open in the explorer
    </a>
  ) : null;
}
