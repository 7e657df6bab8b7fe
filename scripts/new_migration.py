"""Draft a migration from the changes to `app/store/tables.py`: new_migration.py "What it does"."""

import sys

from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine

from anchorscope.resources import MIGRATIONS

with create_engine("sqlite://").begin() as connection:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS))
    command.upgrade(config, "head")
    number = len(list((MIGRATIONS / "versions").glob("*.py"))) + 1
    command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
