"""Sharing, case studies and workers"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "cases",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("draft", sa.JSON(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=True),
        sa.Column("origin_id", sa.Text(), nullable=True),
        sa.Column("origin_version", sa.Integer(), nullable=True),
        sa.Column("owner", sa.Text(), nullable=True),
        sa.Column("visibility", sa.String(length=16), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cases")),
    )
    with op.batch_alter_table("cases", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_cases_owner"), ["owner"], unique=False)

    op.create_table(
        "deletions",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=True),
        sa.Column("fingerprint", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deletions")),
    )
    op.create_table(
        "keys",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("is_operator", sa.Boolean(), nullable=False),
        sa.Column("max_jobs", sa.Integer(), nullable=False),
        sa.Column("max_rollouts", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("revoked_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_keys")),
        sa.UniqueConstraint("digest", name=op.f("uq_keys_digest")),
    )
    op.create_table(
        "case_versions",
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("story", sa.JSON(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name=op.f("fk_case_versions_case_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("case_id", "number", name=op.f("pk_case_versions")),
    )
    op.create_table(
        "citations",
        sa.Column("trace_id", sa.Text(), nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("is_published", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name=op.f("fk_citations_case_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("trace_id", "case_id", "is_published", name=op.f("pk_citations")),
    )
    with op.batch_alter_table("citations", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_citations_case_id"), ["case_id"], unique=False)

    op.create_table(
        "groupings",
        sa.Column("trace_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("centres", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["trace_id"], ["traces.id"], name=op.f("fk_groupings_trace_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("trace_id", "digest", name=op.f("pk_groupings")),
    )
    op.create_table(
        "permalinks",
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("trace_id", sa.Text(), nullable=False),
        sa.Column("other_id", sa.Text(), nullable=False),
        sa.Column("view", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["other_id"], ["traces.id"], name=op.f("fk_permalinks_other_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["trace_id"], ["traces.id"], name=op.f("fk_permalinks_trace_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("code", name=op.f("pk_permalinks")),
    )
    with op.batch_alter_table("permalinks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_permalinks_other_id"), ["other_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_permalinks_trace_id"), ["trace_id"], unique=False)

    with op.batch_alter_table("jobs", schema=None) as batch_op:
        batch_op.add_column(sa.Column("owner", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("stored_at", sa.Double(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("tokens_spent", sa.BigInteger(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("tokens_forgiven", sa.BigInteger(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("stale", sa.JSON(), server_default="[]", nullable=False))
        batch_op.add_column(sa.Column("next_draft_at", sa.Double(), server_default="0", nullable=False))
        batch_op.create_index(batch_op.f("ix_jobs_owner"), ["owner"], unique=False)

    with op.batch_alter_table("traces", schema=None) as batch_op:
        batch_op.add_column(sa.Column("owner", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("visibility", sa.String(length=16), nullable=True))
        batch_op.create_index(batch_op.f("ix_traces_owner"), ["owner"], unique=False)

    with op.batch_alter_table("units", schema=None) as batch_op:
        batch_op.add_column(sa.Column("model", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("endpoint", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("worker", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("error", sa.Text(), nullable=True))
        batch_op.drop_index(batch_op.f("ix_units_job_id"))
        batch_op.create_index(batch_op.f("ix_units_job_id_rank_id"), ["job_id", "rank", "id"], unique=False)

    op.execute(
        "UPDATE units SET model = (SELECT coalesce(jobs.model, '') FROM jobs WHERE jobs.id = job_id) "
        "WHERE needs_model AND kind != 'review'"
    )
    op.execute("UPDATE units SET leased_until = 0")
    op.execute(
        "ALTER TABLE units DROP COLUMN needs_model"
    )  # Not by copying the table, which would lose its counter.

    with op.batch_alter_table("workers", schema=None) as batch_op:
        batch_op.add_column(sa.Column("abilities", sa.JSON(), server_default="{}", nullable=False))
        batch_op.add_column(sa.Column("alive_until", sa.Double(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("loaded", sa.JSON(), server_default="[]", nullable=False))
        batch_op.add_column(sa.Column("tokens_per_second", sa.Double(), nullable=True))
