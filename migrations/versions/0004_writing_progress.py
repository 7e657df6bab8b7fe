"""Count the tokens and seconds that a job spends writing its trace"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("writing_tokens", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("jobs", sa.Column("writing_seconds", sa.Double(), server_default="0", nullable=False))
