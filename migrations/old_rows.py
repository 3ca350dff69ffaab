"""Fills the tables of format 4 from the versions, suites and pending proposals of format 3."""

import base64
import json
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from .lone_units import LoneUnit, convert
from .old_versions import Pin, Suite, Version, digest, parse_number

_BATCH = 500


def convert_rows(connection: sa.Connection) -> None:
    converter = _Converter(connection)
    converter.convert_versions()
    converter.convert_proposals()


class _Converter:
    """Holds each version without its texts, and reads those a batch at a time."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._rows: dict[str, sa.Row[Any]] = {}
        self._versions: dict[str, Version] = {}
        for row in self._execute(
            "SELECT serial, id, yanked, kind, names, pins, module FROM components "
            "LEFT JOIN memberships USING (name)"
        ):
            key, _, number = (id_ := _decode(row.id)).partition("@")
            facts = tuple(json.loads(row.names)), _read_pins(row.pins), row.kind, row.module or ""
            self._versions[id_], self._rows[id_] = Version(key, number, *facts), row
        # Of two snapshots of a unit, the one with the higher serial wins, as the higher version did.
        self._ordered = sorted(
            self._versions.values(), key=lambda each: (each.key, parse_number(each.version))
        )
        self._serials = {each.id: serial for serial, each in enumerate(self._ordered, 1)}
        self._snapshots = {id_: uuid.uuid4().hex for id_ in self._versions}

    def convert_versions(self) -> None:
        links, parents = [], {}
        for start in range(0, len(self._ordered), _BATCH):
            rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
            contents = {}
            for version in self._load(self._ordered[start : start + _BATCH]):
                unit = convert(version, lambda pin: self._versions.get(pin.id))
                serial, id_ = self._serials[version.id], self._snapshots[version.id]
                facts = {
                    "unit": version.unit,
                    "parent": parents.get(version.key, ""),
                    "facts": json.dumps(unit.facts),
                }
                parents[version.key], home = id_, {"snapshot": serial}
                rows["snapshots"].append({"serial": serial, "id": id_, **facts})
                for path, data in unit.files.items():
                    contents[digest(data)] = data
                    rows["files"].append(home | {"path": path, "digest": digest(data)})
                defined = {"component": self._rows[version.id].serial, "path": unit.path}
                rows["definitions"].append(home | defined | {"suites": json.dumps(unit.suites)})
                for name, target in (unit.imports | unit.test_imports).items():
                    links.append(home | {"target": self._serials[target.id], "runtime": name in unit.imports})
            rows["contents"] = [{"digest": key, "data": data} for key, data in contents.items()]
            for table in ("snapshots", "files", "definitions", "contents"):
                self._insert(table, rows[table])
        self._insert("imports", links)
        heads = sorted(self._ordered, key=lambda each: not self._rows[each.id].yanked)
        heads = {each.unit: self._snapshots[each.id] for each in heads}
        self._insert("units", [{"name": name, "head": head} for name, head in heads.items()])
        self._execute("INSERT INTO tops (name, unit) SELECT name, name FROM units")
        self._execute(
            "UPDATE components SET snapshot = "
            "(SELECT snapshot FROM definitions WHERE component = components.serial)"
        )
        if self._connection.dialect.name == "postgresql":
            self._execute(
                "SELECT setval(pg_get_serial_sequence('snapshots', 'serial'), max(serial)) FROM snapshots"
            )

    def convert_proposals(self) -> None:
        for run in self._execute("SELECT id, result FROM runs WHERE status = 'proposed'").all():
            result = json.loads(run.result)
            if kept := (result or {}).get("kept"):
                kept["revisions"] = list(self._propose(kept))
                kept["versions"] = [revision["components"][0] for revision in kept["revisions"]]
                self._execute(
                    "UPDATE runs SET result = :result WHERE id = :id", result=json.dumps(result), id=run.id
                )

    def _propose(self, kept: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        proposed = [(_read_version(facts), facts) for facts in kept["versions"]]
        versions = self._versions | {version.id: version for version, _ in proposed}
        snapshots = self._snapshots | {version.id: uuid.uuid4().hex for version, _ in proposed}
        for version, facts in proposed:
            base = kept["bases"].get(version.key)
            # If the base was pruned or has more tests by now, it follows no head and `accept` says so.
            follows = "outdated" if base else ""
            if base in self._versions:
                [stored] = self._load([self._versions[base]])
                follows = (
                    self._snapshots[base]
                    if len(stored.suites) == kept["suites"].get(version.key)
                    else follows
                )
            yield _format_revision(
                convert(version, lambda pin: versions.get(pin.id)), facts, snapshots, follows
            )

    def _load(self, versions: Sequence[Version]) -> Iterator[Version]:
        by_serial = {self._rows[each.id].serial: each for each in versions}
        wanted = ", ".join(map(str, by_serial))
        files: dict[int, dict[str, bytes]] = defaultdict(dict)
        shared: dict[bytes, bytes] = {}
        for row in self._execute(
            "SELECT suite, path, data FROM suites JOIN suite_bundles ON suite = serial "
            "JOIN bundles ON bundles.digest = bundle JOIN contents ON contents.digest = content "
            f"WHERE component IN ({wanted})"
        ):
            files[row.suite][row.path] = shared.setdefault(row.data, row.data)
        suites = defaultdict(list)
        for row in self._execute(f"SELECT * FROM suites WHERE component IN ({wanted}) ORDER BY serial"):
            suites[row.component].append(
                Suite(_decode(row.code), row.author, _read_pins(row.pins), files[row.serial])
            )
        rows = {
            row.serial: row for row in self._execute(f"SELECT * FROM components WHERE serial IN ({wanted})")
        }
        for serial, version in by_serial.items():
            row = rows[serial]
            texts = {"source_code": _decode(row.source_code), "description": _decode(row.description)}
            yield replace(
                version,
                **texts,
                requirements=tuple(json.loads(row.requirements)),
                suites=tuple(suites[serial]),
            )

    def _insert(self, table: str, rows: list[dict[str, Any]]) -> None:
        if rows:
            marks = ", ".join(f":{name}" for name in rows[0])
            statement = f"INSERT INTO {table} ({', '.join(rows[0])}) VALUES ({marks})"
            self._connection.execute(
                sa.text(statement + " ON CONFLICT DO NOTHING" * (table == "contents")), rows
            )

    def _execute(self, statement: str, **values: Any) -> sa.CursorResult[Any]:
        return self._connection.execute(sa.text(statement), values)


def _decode(text: str) -> str:
    """A text that the drivers would refuse is stored as JSON, after a marker."""
    return json.loads(text[1:]) if text.startswith("\x01") else text


def _read_pins(stored: str) -> tuple[Pin, ...]:
    return tuple(Pin(name, version, tuple(names)) for name, version, names in json.loads(stored))


def _read_version(facts: Mapping[str, Any]) -> Version:
    """From a component in a kept proposal."""

    def read_pins(holder: Mapping[str, Any]) -> tuple[Pin, ...]:
        return tuple(Pin(pin["name"], pin["version"], tuple(pin["names"])) for pin in holder["pins"])

    suites = []
    for suite in facts["suites"]:
        files = {file["path"]: base64.urlsafe_b64decode(file["data"]) for file in suite.get("files", ())}
        suites.append(Suite(suite["code"], suite["author"], read_pins(suite), files))
    key = f"{facts['module']}.{facts['name']}" if facts.get("qualified") else facts["name"]
    plain = {
        name: facts.get(name, "") for name in ("version", "kind", "module", "source_code", "description")
    }
    lists = {"names": tuple(facts["names"]), "requirements": tuple(facts["requirements"])}
    return Version(key, pins=read_pins(facts), suites=tuple(suites), **plain, **lists)  # pyright: ignore[reportArgumentType]


def _format_revision(
    unit: LoneUnit, facts: Mapping[str, Any], snapshots: Mapping[str, str], follows: str
) -> dict[str, Any]:
    """A revision as a kept proposal of format 4 has it."""
    version = unit.version
    member = {name: facts[name] for name in ("version", "names", "pins", "requirements")}
    snapshot = unit.facts | {
        "id": snapshots[version.id],
        "unit": version.unit,
        "parent": follows,
        "files": {path: base64.urlsafe_b64encode(data).decode() for path, data in unit.files.items()},
        "imports": {name: snapshots[target.id] for name, target in unit.imports.items()},
        "test_imports": {name: snapshots[target.id] for name, target in unit.test_imports.items()},
        "members": {version.key: member | {"key": version.key, "path": unit.path}},
    }
    suites = [suite | {"code": unit.files[suite["path"]].decode()} for suite in unit.suites]
    component = {
        **facts,
        "suites": suites,
        "unit": version.unit,
        "path": unit.path,
        "snapshot": snapshot["id"],
    }
    return {"snapshot": snapshot, "components": [component], "follows": follows}
