"""A document as plain text, for a terminal."""

import re
from collections.abc import Iterator
from math import exp

from anchorscope.formats.document import Document, chance_of
from anchorscope.formats.finding import main_finding
from anchorscope.formats.parts import Estimate, WhatIf

_MISSING = "–"
# A model's text must not drive the terminal.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def one_line(text: str) -> str:
    return _CONTROLS.sub("\ufffd", " ".join(text.split()))


def as_table(document: Document, width: int = 120) -> str:
    outcome = {True: " (correct)", False: f" (the reference is {document.reference})", None: ""}
    answered = f"answered {document.answer}" if document.answer is not None else "gave no answer"
    lines = [
        one_line(document.title),
        one_line(
            f"{document.model}: {document.outcome}"
            if document.behaviour
            else f"{document.model} {answered}{outcome[document.correct]}"
        ),
        "",
    ]
    if not (reward := document.main_reward):
        return "\n".join([*lines, main_finding(document)])

    rows = [
        ("#", "verdict", "value", "advantage [90%]", "n"),
        ("", "", _value(document.cuts[0].value[reward]), "", ""),
    ]
    texts = ["sentence", "(before any reasoning)"]
    for index, (sentence, cut) in enumerate(zip(document.sentences, document.cuts[1:], strict=True)):
        verdict = sentence.verdict[reward] or _MISSING
        rows.append(
            (
                str(index),
                "ANCHOR" if verdict == "anchor" else verdict,
                _value(cut.value[reward]),
                _change(sentence.advantage[reward]),
                f"{cut.observed[reward].trials}/{cut.rollouts}",
            )
        )
        step = sentence.step
        label = (
            f"{step.kind.capitalize()} {step.number or ''}".strip() + ": "
            if step and step.kind != "prose"
            else ""
        )
        texts.append(one_line(label + sentence.readable))

    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    room = max(30, width - sum(widths) - 2 * len(widths))
    lines += [one_line(main_finding(document)), ""]
    for row, text in zip(rows, texts, strict=True):
        shown = text if len(text) <= room else text[: room - 1] + "…"
        lines.append("  ".join([*map(str.rjust, row, widths, strict=True), shown]))
    legend = one_line(
        f"value: {document.chance_of[reward]} after the sentence. n: rollouts that answered / all."
    )
    return "\n".join([*lines, "", legend, *map(one_line, [*document.notes, *_resiliences(document)])])


def _resiliences(document: Document) -> Iterator[str]:
    for index, sentence in enumerate(document.sentences):
        if found := sentence.resilience:
            mean = found.replacements
            yield (
                f"Resilience of sentence {index}: {mean.estimate:.1f} replacements "
                f"[{mean.low:.1f}, {mean.high:.1f}]. "
                f"It was kept out of {found.without.rollouts} of {mean.n} rollouts."
            )


def edit_as_text(document: Document, made: WhatIf) -> str:
    edit = made.edit
    lines = [
        f"{edit.kind.capitalize()}, at sentence {edit.sentence}{f': {edit.text}' if edit.text else '.'}",
        "",
    ]
    for name, tally, likelihood in (
        ("Original", made.original, made.original_likelihood),
        ("Edited", made.edited, made.likelihood),
    ):
        answers = ", ".join(f"{answer} ({count}×)" for answer, count in list(tally.answers.items())[:5])
        lines.append(f"{name}, {tally.rollouts} rollouts: {answers or 'no answer'}.")
        if likelihood:
            each = exp(likelihood.log_probability / likelihood.tokens)
            never = "" if likelihood.could_be_sampled else " Sampling would never have written it."
            lines.append(f"Its text has a probability of {100 * each:.2g}% a token.{never}")
    lines.append("")
    lines += [
        f"{chance_of(reward).capitalize()}: {_value(made.original.value[reward])} to "
        f"{_value(made.edited.value[reward])}, a change of {_change(change)}."
        for reward, change in made.change.items()
    ]
    return "\n".join(map(one_line, lines))


def _value(value: Estimate | None) -> str:
    return f"{value.estimate:.0%}" if value else _MISSING


def _change(change: Estimate | None) -> str:
    return f"{change.estimate:+z.2f} [{change.low:+z.2f}, {change.high:+z.2f}]" if change else _MISSING
