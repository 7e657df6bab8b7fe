"""A multiple-choice answer is the same by its letter and by its text."""

import re
from string import ascii_uppercase

from anchorscope.text.groups import same_answer

# Within a line, "C." and "A:" are more often an initial or a name.
_LABEL_STYLES = (
    re.compile(r"^[ \t]*\(?([A-Z])(?:\)|[.:](?=\s))", re.MULTILINE),
    re.compile(r"(?<!\S)\(?([A-Z])\)"),
)


class Options:
    def __init__(self, question: str, reference: str | None) -> None:
        listed = _listed_in(question)
        # With "A) B", the answer B could name either option.
        if any(same_answer(text, letter) for text in listed.values() for letter in listed):
            listed = {}
        if reference is None or any(same_answer(reference, letter) for letter in listed):
            self._spellings = [(text, letter) for letter, text in listed.items()]
        else:
            is_option = any(same_answer(reference, text) for text in listed.values())
            self._spellings = list(listed.items()) if is_option else []

    def spell(self, answer: str) -> str:
        """As the reference names an option, or else by letter. Any other answer is left as it is."""
        fitting = [usual for other, usual in self._spellings if same_answer(answer, other)]
        return fitting[0] if len(fitting) == 1 else answer

    def same(self, a: str | None, b: str | None) -> bool:
        return a is not None and b is not None and same_answer(self.spell(a), self.spell(b))


def _listed_in(question: str) -> dict[str, str]:
    on_lines, inline = (_last_run(style, question) for style in _LABEL_STYLES)
    labels = max(on_lines, inline, key=len)
    ends = [*(label.start() for label in labels[1:]), None]
    texts = [
        question[label.end() : end].strip().partition("\n")[0]
        for label, end in zip(labels, ends, strict=False)
    ]
    if labels is not on_lines:  # The question may go on after the last.
        texts[-1] = texts[-1].partition(". ")[0]
    return {label[1]: text.rstrip(",; \r") for label, text in zip(labels, texts, strict=True)}


def _last_run(style: re.Pattern[str], question: str) -> list[re.Match[str]]:
    """Of two labels or more, from A on."""
    run, found = list[re.Match[str]](), list[re.Match[str]]()
    for label in style.finditer(question):
        if label[1] == "A":
            run = []
        if ascii_uppercase.index(label[1]) == len(run):
            run.append(label)
            found = run if len(run) > 1 else found
    return found
