"""`anchorscope critic`. It trains in this process, and then applies the critic as a study."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from anchorscope.engine.keeper import Keeper
from anchorscope.engine.protocols import ModelSpec
from anchorscope.errors import InputError
from anchorscope.formats.critic import NAME_PATTERN, Critic
from anchorscope.formats.document import Document
from anchorscope.methods.critic import train
from anchorscope.progress import display_progress
from anchorscope.validation import validated
from app.cli.arguments import model_name
from app.cli.exporting import writing_to
from app.cli.studying import LIBRARY, follow_study
from app.settings import Settings, load_settings
from app.shipped.stocking import open_library
from app.store import critics, traces
from app.store.access import OPERATOR
from app.store.database import Database
from app.store.library import LibraryQuery
from app.studies import starting
from app.studies.starting import Proposal


def train_and_apply(
    name: str, train_on: str, apply_to: str, backbone: str | None, output: Path | None, *, as_json: bool
) -> None:
    settings = load_settings()
    database = open_library(settings)
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError("A critic's name is up to 60 letters, digits and . - _")
    with database.read() as session:
        if name in critics.names(session):
            raise InputError(
                f"There is a critic named {name}, and results cite it. Choose another name, or apply "
                "that one "
                f"with `anchorscope study library --methods critic --critic {name}`."
            )
        revisions = [found[:2] for found in starting.selected(session, OPERATOR, **_source(train_on))]
        if apply_to != "none":  # A wrong id is refused before the training.
            starting.selected(session, OPERATOR, **_source(apply_to))
    critic = _trained(
        database, settings, name, model_name(backbone) if backbone else settings.model, revisions
    )
    with database.write() as session:
        critics.add(session, critic)
    print(
        f"Saved {name}: it predicts {critic.reward}, from {critic.traces:,} traces of "
        f"{len(critic.folds):,} problems.",
        file=sys.stderr,
    )
    if output:
        with writing_to(output):
            output.write_text(critic.model_dump_json(), encoding="utf-8")
    if apply_to != "none":
        proposal = validated(
            Proposal,
            title=f"The critic {name}",
            plan={"methods": ["critic"], "critic": name},
            **_source(apply_to),
        )
        with database.write() as session:
            study_id = starting.start(session, settings, OPERATOR, proposal)
        follow_study(database, settings, study_id, as_json=as_json)


def _source(name: str) -> dict[str, Any]:
    return {"library": LibraryQuery(), "study": None} if name == LIBRARY else {"library": None, "study": name}


def _trained(
    database: Database, settings: Settings, name: str, backbone: str | None, revisions: list[Any]
) -> Critic:
    def load(trace_id: str, revision: int) -> Document:
        with database.read() as session:
            return traces.document(session, trace_id, revision)

    by_reward: dict[str, dict[tuple[str, int], str]] = {}
    for revision in revisions:
        document = load(*revision)
        for reward in dict.fromkeys([document.own_reward, *document.rewards]):
            if any(cut.value.get(reward) for cut in document.cuts):
                by_reward.setdefault(reward, {})[revision] = document.problem
    reward = max(by_reward, key=lambda one: len(by_reward[one]), default="")
    problems = by_reward.get(reward, {})

    with display_progress() as show:

        def documents() -> Iterator[Document]:
            for done, revision in enumerate(problems):
                show("Reading the traces", done / len(problems), f"{done:,} of {len(problems):,}")
                yield load(*revision)

        model = Keeper(settings.endpoints).model(ModelSpec(backbone, precision=settings.precision))
        return train(name, model, reward, problems.values(), documents())
