"""Options that several commands take."""

from typing import Annotated, Literal

from typer import Option

AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Effort = Annotated[
    Literal["quick", "standard", "thorough"], Option(help="How far to go to settle each verdict.")
]
Rollouts = Annotated[int | None, Option(help="Exactly this many rollouts at every cut.")]
Seed = Annotated[int | None, Option(help="Default: 0.")]
TokenLimit = Annotated[int | None, Option(help="The longest response, prefix included.")]
First = Annotated[int | None, Option(min=1, help="Use only this many problems.")]
Column = Annotated[str | None, Option(help="Where the file's own names leave it open; or `none`.")]
BehaviourName = Annotated[str | None, Option(help="A behaviour's name. It needs --pattern or --ask.")]
Pattern = Annotated[str | None, Option(help="A regular expression that shows the behaviour.")]
Ask = Annotated[str | None, Option(help="A yes-or-no question about each response, for the judge.")]
WithThinking = Annotated[bool, Option("--with-thinking", help="Look for the behaviour in the thinking too.")]
JudgeName = Annotated[
    str | None, Option(help="The model for --ask, labels and judge. Default: the trace's own.")
]
CriticName = Annotated[str | None, Option(help="For the method critic: one that `critic` trained.")]
InSteps = Annotated[Literal["sentences", "paragraphs"], Option(help="What the reasoning is cut into.")]
Strength = Annotated[
    float | None, Option(help="For self-anchor: a fixed one, in place of one from confidence.")
]
Anchor = Annotated[
    Literal["plan", "question", "plans"] | None,
    Option(
        help="For self-anchor, beside the question: the current plan (the default), nothing, or all plans."
    ),
]
