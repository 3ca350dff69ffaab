"""The support files of suites. Each content is kept once, and so is each bundle: the files of one suite."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection, delete, select

from ..component import SupportFile
from .tables import add, among, bundles, contents, suite_bundles


def digest(files: Iterable[SupportFile]) -> str:
    listing = sorted((file.path, file.digest) for file in files)
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()


def save(connection: Connection, suite: int, files: Sequence[SupportFile]) -> None:
    """Gives the suite with this serial its files."""
    bundle = digest(files)
    add(connection, suite_bundles, [{"suite": suite, "bundle": bundle}])
    if connection.scalar(select(bundles.c.path).where(bundles.c.digest == bundle).limit(1)):
        return
    add(
        connection, bundles, [{"digest": bundle, "path": file.path, "content": file.digest} for file in files]
    )
    fresh = {file.digest: file.data for file in files}
    for row in among(connection, select(contents.c.digest), contents.c.digest, list(fresh)):
        del fresh[row.digest]
    add(connection, contents, [{"digest": content, "data": data} for content, data in fresh.items()])


def load(connection: Connection, digests: Collection[str]) -> dict[str, tuple[SupportFile, ...]]:
    """Reads each content once, however many of these bundles hold it."""
    listed = among(connection, select(bundles), bundles.c.digest, digests)
    found = among(connection, select(contents), contents.c.digest, {row.content for row in listed})
    data = {row.digest: row.data for row in found}
    files: dict[str, list[SupportFile]] = defaultdict(list)
    for row in listed:
        files[row.digest].append(SupportFile(row.path, data[row.content]))
    return {bundle: tuple(members) for bundle, members in files.items()}


def drop_unused(connection: Connection) -> None:
    unused = select(bundles.c.digest).except_(select(suite_bundles.c.bundle))
    connection.execute(delete(bundles).where(bundles.c.digest.in_(unused)))
    unused = select(contents.c.digest).except_(select(bundles.c.content))
    connection.execute(delete(contents).where(contents.c.digest.in_(unused)))
