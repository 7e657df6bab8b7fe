import { useRef, useState } from "preact/hooks";
import { absolute } from "../visitor";
import { bibtex, type Citation, embedCode } from "./citation";
import "../styles/share.css";

function Copyable({ label, text, rows }: { label: string; text: string; rows: number }) {
  const field = useRef<HTMLTextAreaElement>(null);
  const [said, say] = useState("Copy");
  const copy = async () => {
    field.current?.select();
    try {
      await navigator.clipboard.writeText(text);
      say("Copied");
    } catch {
      say("Selected"); // Over plain HTTP, browsers give a page no clipboard.
    }
  };
  return (
    <div class="copyable">
      <h3>{label}</h3>
      <textarea ref={field} aria-label={label} readOnly rows={rows} value={text} spellcheck={false} />
      <button type="button" aria-live="polite" onClick={copy} onBlur={() => say("Copy")}>
        {said}
      </button>
    </div>
  );
}

export function Addresses({ path, citation }: { path: string; citation: Omit<Citation, "url"> }) {
  return (
    <>
      <Copyable label="Permalink" rows={1} text={absolute(path)} />
      <Copyable label="Embed" rows={2} text={embedCode(absolute(`/embed${path}`), citation.title)} />
      <Copyable label="BibTeX" rows={7} text={bibtex({ ...citation, url: absolute(path) })} />
    </>
  );
}
