"""Commands about many traces at once."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from app.cli.commands.options import (
    AsJson,
    Ask,
    BehaviourName,
    Column,
    CriticName,
    Effort,
    First,
    InSteps,
    JudgeName,
    Pattern,
    Rollouts,
    Seed,
    TokenLimit,
    WithThinking,
)

cli = Typer()


@cli.command()
def study(
    source: Annotated[
        str,
        Argument(
            metavar="FILE",
            help="Problems; a Hugging Face data set; `library`; or a study's id, to go on with it.",
        ),
    ],
    preview: Annotated[
        bool, Option("--preview", help="Show what was understood and the cost; run nothing.")
    ] = False,
    title: Annotated[str, Option(help="Default: the file's name.")] = "",
    first: First = None,
    model: Annotated[list[str] | None, Option(help="Give it more than once for a condition each.")] = None,
    strategy: Annotated[
        str | None, Option(help="Some of those of `analyze`, with commas, or `all`. Each is a condition.")
    ] = None,
    condition: Annotated[
        list[str] | None, Option(help="""One more, as JSON: '{"name": "hot", "temperature": 1}'.""")
    ] = None,
    methods: Annotated[
        str | None, Option(help="As for `analyze`. For stored traces, those to add first.")
    ] = None,
    effort: Effort = "standard",
    rollouts: Rollouts = None,
    steps: InSteps = "sentences",
    screen: Annotated[
        int | None,
        Option(metavar="N", help="Sample each problem N times, and keep it if 25% to 75% are correct."),
    ] = None,
    cue: Annotated[bool, Option("--cue", help="Run each problem with a hint too.")] = False,
    hint: Annotated[str | None, Option(help="The hint's wording, with {answer} in it.")] = None,
    admission: Annotated[
        str | None, Option(help="A pattern that shows a response mentioning that hint.")
    ] = None,
    transplant: Annotated[bool, Option("--transplant", help="The cue test, and a transplant.")] = False,
    behaviour: BehaviourName = None,
    pattern: Pattern = None,
    ask: Ask = None,
    with_thinking: WithThinking = False,
    judge: JudgeName = None,
    critic: CriticName = None,
    seed: Seed = None,
    token_limit: TokenLimit = None,
    token_budget: Annotated[int | None, Option(help="The most tokens to spend on each trace.")] = None,
    search: Annotated[str, Option(help="With `library`: only traces that hold these words.")] = "",
    written_by: Annotated[str | None, Option(help="With `library`: only this model's traces.")] = None,
    outcome: Annotated[str | None, Option(help="With `library`: only those that ended so.")] = None,
    question_column: Column = None,
    answer_column: Column = None,
    trace_column: Column = None,
    domain_column: Column = None,
    difficulty_column: Column = None,
    hint_column: Column = None,
    as_json: AsJson = False,
) -> None:
    """Run many problems, or take stored traces, and report on them all."""
    from app.cli.arguments import conditions_of, model_name, names_in, rubric_of
    from app.cli.studying import run_study

    wording = {name: text for name, text in (("wording", hint), ("admission", admission)) if text}
    plan = {
        "conditions": conditions_of(model or [], condition or [], names_in(strategy) or []),
        "methods": names_in(methods),
        "effort": None if effort == "standard" else effort,
        "rollouts": rollouts,
        "steps": None if steps == "sentences" else steps,
        "screening": screen,
        "cue": wording if cue or transplant or wording else None,
        "transplant": transplant or None,
        "behaviour": rubric_of(behaviour, pattern, ask, with_thinking=with_thinking),
        "judge": judge and model_name(judge),
        "critic": critic,
        "seed": seed,
        "token_limit": token_limit,
        "token_budget": token_budget,
    }
    run_study(
        source,
        {name: value for name, value in plan.items() if value is not None},
        title=title,
        first=first,
        selection={"q": search, "model": written_by, "outcome": outcome},
        columns={
            "question": question_column,
            "answer": answer_column,
            "trace": trace_column,
            "domain": domain_column,
            "difficulty": difficulty_column,
            "hint": hint_column,
        },
        preview=preview,
        as_json=as_json,
    )


@cli.command("critic")
def train_critic(
    name: Annotated[str, Argument(help="What to call it.")],
    train_on: Annotated[str, Option(help="A study's id, or `library`.")] = "library",
    apply_to: Annotated[
        str | None, Option(help="A study's id, `library` or `none`. Default: what it was trained on.")
    ] = None,
    backbone: Annotated[
        str | None, Option(help="A Hugging Face name or a folder. Default: by hardware.")
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Also write it here, for Python.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a critic on stored traces, save it, apply it, and report on problems that it did not see."""
    from app.cli.training import train_and_apply

    train_and_apply(name, train_on, apply_to or train_on, backbone, output, as_json=as_json)
