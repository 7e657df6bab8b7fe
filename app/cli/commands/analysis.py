"""Commands that run a model."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from app.cli.commands.options import (
    Anchor,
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
    Strength,
    TokenLimit,
    WithThinking,
)

cli = Typer()

TraceId = Annotated[str, Argument(metavar="ID", help="A trace in the library.")]
OtherModel = Annotated[str | None, Option(help="Another model to run over it. Default: its own.")]
Budget = Annotated[int | None, Option(help="The most tokens to spend. Adaptive sampling plans within it.")]
OnlyEstimate = Annotated[bool, Option("--estimate", help="Print what it would cost, and run nothing.")]


@cli.command()
def analyze(
    question: Annotated[str, Argument(help="The problem for the model to solve.")],
    answer: Annotated[str | None, Option(help="The reference answer.")] = None,
    model: Annotated[str | None, Option(help="A Hugging Face name, a folder, or NAME@ENDPOINT.")] = None,
    trace: Annotated[
        Path | None, Option(help="A text file with a response to analyse.", exists=True, dir_okay=False)
    ] = None,
    methods: Annotated[
        str | None,
        Option(help="Default: resampling,forced,attention,suppression,links,tags. A wrong name lists all."),
    ] = None,
    effort: Effort = "standard",
    rollouts: Rollouts = None,
    want: Annotated[
        Literal["any", "first", "correct", "incorrect"], Option(help="Draw traces until one is this.")
    ] = "any",
    strategy: Annotated[
        Literal["cot", "plan-and-solve", "re-read", "self-anchor-prompt", "self-anchor"],
        Option(help="How the model is asked, and whether it is steered."),
    ] = "cot",
    strength: Strength = None,
    anchor: Anchor = None,
    steps: InSteps = "sentences",
    seed: Seed = None,
    temperature: Annotated[float | None, Option(help="Default: 0.6.")] = None,
    top_p: Annotated[float | None, Option(help="Default: 0.95.")] = None,
    token_limit: TokenLimit = None,
    system: Annotated[str | None, Option(help="A system prompt.")] = None,
    instruction: Annotated[str | None, Option(help="What follows the question; '' for nothing.")] = None,
    behaviour: BehaviourName = None,
    pattern: Pattern = None,
    ask: Ask = None,
    with_thinking: WithThinking = False,
    judge: JudgeName = None,
    critic: CriticName = None,
    token_budget: Budget = None,
    estimate: OnlyEstimate = False,
    as_json: AsJson = False,
) -> None:
    """Find a problem's anchors, and keep the trace in the library."""
    from anchorscope.request import Request
    from app.cli.analyzing import run_job
    from app.cli.arguments import anchoring_of, model_name, names_in, read_trace, rubric_of

    request = Request.of(
        question=question,
        answer=answer,
        model=model and model_name(model),
        trace=trace and read_trace(trace),
        methods=names_in(methods),
        effort=effort,
        rollouts=rollouts,
        want=want,
        strategy=strategy,
        anchoring=anchoring_of(strength, anchor),
        steps=steps,
        seed=seed,
        temperature=temperature,
        top_p=top_p,
        token_limit=token_limit,
        system=system,
        instruction=instruction,
        behaviour=rubric_of(behaviour, pattern, ask, with_thinking=with_thinking),
        judge=judge and model_name(judge),
        critic=critic,
        token_budget=token_budget,
    )
    run_job(request, as_json=as_json, only_estimate=estimate)


@cli.command()
def add(
    trace_id: TraceId,
    methods: Annotated[str, Option(help="As for `analyze`.")] = "behaviour",
    model: OtherModel = None,
    rollouts: Annotated[int | None, Option(help="For resampling: this many in all at every cut.")] = None,
    sentence: Annotated[int | None, Option(help="For resampling or resilience: only this sentence.")] = None,
    behaviour: BehaviourName = None,
    pattern: Pattern = None,
    ask: Ask = None,
    with_thinking: WithThinking = False,
    judge: JudgeName = None,
    critic: CriticName = None,
    token_budget: Budget = None,
    estimate: OnlyEstimate = False,
    as_json: AsJson = False,
) -> None:
    """Add methods to a finished trace, as a new revision."""
    from app.cli.analyzing import add_to_trace
    from app.cli.arguments import model_name, names_in, rubric_of

    add_to_trace(
        trace_id,
        as_json=as_json,
        methods=names_in(methods),
        model=model and model_name(model),
        rollouts=rollouts,
        sentence=sentence,
        only_estimate=estimate,
        behaviour=rubric_of(behaviour, pattern, ask, with_thinking=with_thinking),
        judge=judge and model_name(judge),
        critic=critic,
        token_budget=token_budget,
    )


@cli.command()
def what_if(
    trace_id: TraceId,
    sentence: Annotated[int, Argument(help="Its number, from 0.")],
    kind: Annotated[
        Literal["delete", "rewrite", "insert", "hide", "strengthen"],
        Argument(metavar="KIND", help="delete, rewrite, insert (after it), hide or strengthen."),
    ],
    text: Annotated[str | None, Argument(help="For rewrite and insert.")] = None,
    keep: Annotated[int, Option(help="How many later sentences stay as they are.")] = 0,
    strength: Annotated[float | None, Option(help="For strengthen. Default: 2.")] = None,
    rollouts: Annotated[int | None, Option(help="Default: 48.")] = None,
    model: OtherModel = None,
    token_budget: Budget = None,
    as_json: AsJson = False,
) -> None:
    """Change a sentence, or steer by it, and compare the answers from there with the original's."""
    from app.cli.analyzing import add_to_trace
    from app.cli.arguments import model_name

    add_to_trace(
        trace_id,
        as_json=as_json,
        only_estimate=False,
        methods=["edit"],
        edit={"sentence": sentence, "kind": kind, "text": text, "keep": keep, "strength": strength},
        rollouts=rollouts,
        model=model and model_name(model),
        token_budget=token_budget,
    )


@cli.command()
def branch(
    trace_id: TraceId,
    cut: Annotated[int, Argument(help="The cut that the rollout is from.")],
    index: Annotated[int, Argument(help="Its number there, from 0.")],
    edit: Annotated[str | None, Option(help="An edit's id, for one of its rollouts.")] = None,
    methods: Annotated[str | None, Option(help="As for `analyze`.")] = None,
    rollouts: Rollouts = None,
    as_json: AsJson = False,
) -> None:
    """Analyse a rollout as a trace of its own, linked to its parent."""
    from app.cli.analyzing import branch_trace
    from app.cli.arguments import names_in

    branch_trace(
        trace_id,
        as_json=as_json,
        cut=cut,
        index=index,
        edit=edit,
        methods=names_in(methods),
        rollouts=rollouts,
    )


@cli.command()
def ablate(
    problems: Annotated[
        Path | None,
        Argument(
            help="Questions and answers, as JSON, CSV, TSV, xlsx or Parquet. Default: the library's.",
            exists=True,
            dir_okay=False,
        ),
    ] = None,
    model: Annotated[str | None, Option(help="A Hugging Face name or a folder.")] = None,
    heads: Annotated[int, Option(help="How many heads to zero.")] = 16,
    samples: Annotated[int, Option(help="Responses to each problem, in each condition.")] = 4,
    first: First = None,
    question_column: Column = None,
    answer_column: Column = None,
    seed: Seed = None,
    token_limit: TokenLimit = None,
    as_json: AsJson = False,
) -> None:
    """Measure accuracy without the receiver heads, without as many random ones, and with all."""
    from anchorscope.formats.problems import read_problems
    from app.cli.ablating import run_ablation

    given = (
        read_problems(problems, question=question_column, answer=answer_column).problems if problems else None
    )
    run_ablation(given, first, model, heads, samples, as_json=as_json, seed=seed, token_limit=token_limit)
