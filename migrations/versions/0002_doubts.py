"""Format 2: doubts."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "doubts",
        sa.Column("serial", SERIAL, primary_key=True),
        sa.Column(
            "component", SERIAL, sa.ForeignKey("components.serial", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("settled", sa.Boolean(), nullable=False),
        sa.Column("facts", sa.Text(), nullable=False),
    )
    op.create_index("doubts_by_component", "doubts", ["component", "serial"])
    op.execute("UPDATE toolcrib_format SET format = 2")
