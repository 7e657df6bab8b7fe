import { useState } from "preact/hooks";
import { messageOf } from "../../api";
import { Failure, Select } from "../../controls";
import type { Sentence } from "../../schema";
import { TAGS, TagChip, tagName } from "../../tags";
import type { Editor } from "../source";

const ORIGINS = {
  source: "model-labelled",
  classifier: "predicted",
  judge: "model-labelled",
  person: "corrected",
};

export function TagLabel({
  index,
  sentence,
  editor,
}: {
  index: number;
  sentence: Sentence;
  editor?: Editor;
}) {
  const [failure, setFailure] = useState<string | null>(null);
  const [tag, ...others] = sentence.tags;
  if (!tag) return null;
  return (
    <>
      <span class="tag-label">
        <TagChip tag={tag} />
        {editor ? (
          <Select
            label="Correct the tag"
            value={tag}
            options={[...new Set([...TAGS, tag])].map((name) => [name, tagName(name)])}
            onChange={(name) =>
              editor.correctTag(index, name).then(
                () => setFailure(null),
                (error) => setFailure(messageOf(error)),
              )
            }
          />
        ) : (
          tagName(tag)
        )}
        {others.map((other) => `, ${tagName(other)}`)}
        {sentence.tagged_by && <em>{ORIGINS[sentence.tagged_by]}</em>}
      </span>
      <Failure>{failure}</Failure>
    </>
  );
}
