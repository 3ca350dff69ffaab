"""Format 2: doubts. Release 0.1.0 may still read and write, since no table that it knows changes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "doubts",
        sa.Column("serial", SERIAL, primary_key=True),
        # The cascade lets a release that does not know this table prune a doubted version.
        sa.Column(
            "component", SERIAL, sa.ForeignKey("components.serial", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("settled", sa.Boolean(), nullable=False),
        sa.Column("facts", sa.Text(), nullable=False),
    )
    op.create_index("doubts_by_component", "doubts", ["component", "serial"])
    op.execute("UPDATE toolcrib_format SET format = 2")
