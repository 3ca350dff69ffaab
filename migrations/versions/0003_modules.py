"""Format 3: modules, and the support files of tests."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "memberships",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("module", sa.Text(), nullable=False),
    )
    op.create_index("memberships_by_module", "memberships", ["module", "name"])
    op.create_table(
        "contents",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "bundles",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("path", sa.Text(), primary_key=True),
        sa.Column("content", sa.Text(), nullable=False),
    )
    op.create_table(
        "suite_bundles",
        sa.Column("suite", SERIAL, sa.ForeignKey("suites.serial", ondelete="CASCADE"), primary_key=True),
        sa.Column("bundle", sa.Text(), nullable=False),
    )
    op.execute("UPDATE toolcrib_format SET format = 3")
