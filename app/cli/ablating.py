"""`anchorscope ablate`. It runs the model in this process, and stores nothing."""

from typing import Any

from anchorscope.analysis import opened
from anchorscope.errors import InputError
from anchorscope.formats.problems import Problem
from anchorscope.methods.ablation import ablate
from anchorscope.progress import display_progress
from anchorscope.request import Request
from app.cli.arguments import model_name
from app.settings import load_settings
from app.shipped.stocking import open_library
from app.store import heads, library, traces
from app.store.access import OPERATOR
from app.store.database import Database
from app.store.library import LibraryQuery
from app.studies.starting import selected


def run_ablation(
    given: list[Problem] | None,
    first: int | None,
    name: str | None,
    count: int,
    samples: int,
    *,
    as_json: bool,
    **sampling: Any,
) -> None:
    settings = load_settings()
    database = open_library(settings)
    problems = (given or _graded_problems(database))[:first]
    requests = [
        Request.of(question=problem.question, answer=problem.answer, **sampling) for problem in problems
    ]
    with (
        opened(model_name(name) if name else settings.model, settings.precision) as model,
        display_progress() as show,
    ):
        with database.read() as session:
            stored = heads.kurtoses(session, OPERATOR, model.name)
        result = ablate(model, requests, count, samples, stored, show)
    print(result.model_dump_json(ensure_ascii=True) if as_json else result)


def _graded_problems(database: Database) -> list[Problem]:
    with database.read() as session:
        found = selected(session, OPERATOR, LibraryQuery(), None)
        entries = (library.entry(session, trace_id) for trace_id, *_ in reversed(found))
        graded = {entry.problem: entry.id for entry in entries if entry.outcome.endswith("correct")}
        documents = [traces.document(session, trace_id) for trace_id in graded.values()]
    if not documents:
        raise InputError("The library has no problem with a reference answer. Give a file of problems.")
    return [Problem(document.question, document.reference) for document in documents if document.reference]
