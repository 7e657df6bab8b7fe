"""`anchorscope keys`"""

import json
import sys
from datetime import UTC, datetime

from app.settings import load_settings
from app.shipped.stocking import open_library
from app.store import keys


def create_key(
    name: str, *, is_operator: bool, jobs: int | None, rollouts: int | None, as_json: bool
) -> None:
    settings = load_settings()
    with open_library(settings).write() as session:
        was_shared, names = keys.is_shared(session, settings), {row.name for row in keys.listed(session)}
        secret = keys.create(
            session,
            name,
            is_operator=is_operator,
            max_jobs=keys.MAX_JOBS if jobs is None else jobs,
            max_rollouts=keys.MAX_ROLLOUTS if rollouts is None else rollouts,
        )
    print(json.dumps({"name": name.strip(), "key": secret}) if as_json else secret)
    print("The key is shown only this once.", file=sys.stderr)
    if name.strip() in names:
        print(f"It opens all that was made with earlier keys of {name}.", file=sys.stderr)
    if not was_shared:
        print("From its next start, this library's server asks for keys on any address.", file=sys.stderr)


def print_keys(*, as_json: bool) -> None:
    with open_library().read() as session:
        rows = keys.listed(session)
    fields = ("id", "name", "is_operator", "max_jobs", "max_rollouts", "created_at", "revoked_at")
    if as_json:
        print(json.dumps([{field: getattr(row, field) for field in fields} for row in rows], indent=2))
        return
    for row in rows:
        may = "operator" if row.is_operator else f"{row.max_jobs:,} jobs, {row.max_rollouts:,} rollouts"
        print(
            row.id,
            datetime.fromtimestamp(row.created_at, UTC).date(),
            row.name,
            "revoked" if row.revoked_at else may,
            sep="  ",
        )
    if not rows:
        print("There are no keys. Make one: anchorscope keys create NAME")


def revoke_key(name_or_id: str) -> None:
    with open_library().write() as session:
        count = keys.revoke(session, name_or_id)
    print(f"Revoked {count} key{'s' * (count > 1)}.")
