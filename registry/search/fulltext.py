"""Full-text search: BM25 over the index, with work that does not grow with the registry.

Candidates come from a fixed number of the strongest postings, and are then scored in full.
"""

import math
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, select, text

from ..component import is_module_name
from ..db import modules
from ..db.queries import among
from ..db.tables import AnyText, exports, memberships, newest, terms
from . import thesaurus, words
from .index import EVERY

Filters = dict[str, str]
"""Values that columns of `newest` must have, and the module to look in."""

Spellings = dict[str, float]
"""The indexed terms that can match one word of a query, and what each is worth."""

POSTINGS = 4000
CANDIDATES = 60

_LONGEST_QUERY = 10_000
_MOST_WORDS = 32
_COMPLETIONS = 8
_COMPLETION_SHARE = 0.4
_FILTER_TEXTS = {
    "kind": "kind = :kind",
    "evidence": "evidence = :evidence",
    "module": "name IN (SELECT name FROM memberships "
    "WHERE substr(module || '.', 1, length(:module) + 1) = :module || '.')",
}


def filters(kind: str | None, evidence: str | None, module: str | None) -> Filters:
    given = {"kind": kind, "evidence": evidence, "module": module}
    return {column: value for column, value in given.items() if value}


def conditions(only: Filters) -> list[ColumnElement[bool]]:
    found = [newest.c[column] == value for column, value in only.items() if column != "module"]
    if "module" in only:
        found.append(newest.c.name.in_(modules.keys_under(only["module"])))
    return found


def named(connection: Connection, query: str, only: Filters) -> Sequence[int]:
    """The components that export exactly this name, and then the members of a module that has it."""
    name, found = query.strip(), select(newest.c.component).where(*conditions(only))
    exporting = found.join(exports, exports.c.component == newest.c.component).where(exports.c.name == name)
    serials = list(connection.scalars(exporting))
    if is_module_name(name):
        # The range lets the index serve it. It is wide enough for collations that ignore the dots.
        keys = modules.keys_under(name).where(memberships.c.module.between(name, f"{name}zzzz"))
        members = found.where(newest.c.name.in_(keys)).order_by(newest.c.name)
        serials += connection.scalars(members.limit(POSTINGS))
    return serials


def scores(connection: Connection, query: str, only: Filters, limit: int) -> dict[int, float]:
    """The best matches by serial, best first. There may be more than `limit`."""
    asked = list(dict.fromkeys(words.terms(query[:_LONGEST_QUERY])))
    fillers = thesaurus.fillers()
    telling = [term for term in asked if term not in fillers] or asked
    spelled, counts = _spell(connection, asked, telling)
    leading = [spelled.pop(term) for term in telling if term in spelled]
    leading = sorted(leading, key=lambda spellings: -max(spellings.values()))[:_MOST_WORDS]
    if not leading:
        return {}
    found: list[tuple[float, str, int]] = []
    candidates = _candidates(connection, leading, counts, only, limit)
    for row in among(connection, select(newest), newest.c.component, candidates):
        weights = row.weights
        matches = [_match(weights, spellings) for spellings in leading]
        score = sum(matches) + sum(_match(weights, spellings) for spellings in spelled.values())
        # BM25 alone lets one rare word outweigh several that all match.
        found.append((-score * math.sqrt(1 + sum(map(bool, matches))), row.name, row.component))
    return {serial: -score for score, _, serial in sorted(found)}


def _match(weights: dict[str, int], spellings: Spellings) -> float:
    return max([weights.get(term, 0) * worth for term, worth in spellings.items()])


def _spell(
    connection: Connection, asked: list[str], telling: list[str]
) -> tuple[dict[str, Spellings], dict[str, int]]:
    """Each word's spellings, and how many components have each term."""
    shares = {term: {term: thesaurus.fillers().get(term, 1.0)} for term in asked}
    counts = _completions(connection, [term for term in telling if len(term) >= 3][:_MOST_WORDS])
    for term in telling:
        longer = dict.fromkeys(
            (each for each in counts if len(term) >= 3 and each.startswith(term)), _COMPLETION_SHARE
        )
        shares[term] = longer | thesaurus.relatives().get(term, {}) | shares[term]
    uncounted = {EVERY, *(term for each in shares.values() for term in each)} - counts.keys()
    counts |= {row.term: row.components for row in among(connection, select(terms), terms.c.term, uncounted)}

    def rarity(count: int) -> float:
        return math.log(1 + (counts[EVERY] - count + 0.5) / (count + 0.5))

    # A stand-in is never worth more for being rarer than the word that was typed.
    spelled = {
        word: {
            term: share * rarity(max(counts[term], counts.get(word, 0)))
            for term, share in each.items()
            if term in counts
        }
        for word, each in shares.items()
    }
    return {word: spellings for word, spellings in spelled.items() if spellings}, counts


def _completions(connection: Connection, prefixes: list[str]) -> dict[str, int]:
    if not prefixes:
        return {}
    parts = [
        f"SELECT term, components FROM terms WHERE term > :from{n} AND term < :to{n} "
        f"ORDER BY term LIMIT {_COMPLETIONS}"
        for n in range(len(prefixes))
    ]
    values = {f"from{n}": prefix for n, prefix in enumerate(prefixes)}
    values |= {f"to{n}": prefix + "\U0010ffff" for n, prefix in enumerate(prefixes)}
    return {row.term: row.components for row in connection.execute(text(_union(parts)), values)}


def _candidates(
    connection: Connection, leading: list[Spellings], counts: dict[str, int], only: Filters, limit: int
) -> Sequence[int]:
    worths: dict[str, float] = {}
    for spellings in leading:
        worths |= {term: max(worth, worths.get(term, 0)) for term, worth in spellings.items()}
    worths = dict(sorted(worths.items(), key=lambda item: (-item[1], item[0]))[: 4 * _MOST_WORDS])
    source = "postings JOIN newest USING (component)" if only else "postings"
    filtered = "".join(f" AND {_FILTER_TEXTS[column]}" for column in only)
    parts: list[str] = []
    values: dict[str, Any] = {"most": max(CANDIDATES, 2 * limit)}
    for n, (term, depth) in enumerate(_depths(worths, counts, max(POSTINGS, 100 * limit)).items()):
        parts.append(
            f"SELECT component, weight * :worth{n} AS score FROM {source} WHERE term = :term{n}{filtered} "
            f"ORDER BY weight DESC, component DESC LIMIT :depth{n}"
        )
        # Whole numbers add up to the same sum in any order, and so on either database.
        values |= {f"term{n}": term, f"worth{n}": math.ceil(16 * worths[term]), f"depth{n}": depth}
    best = (
        f"SELECT component FROM ({_union(parts)}) AS hits "
        "GROUP BY component ORDER BY sum(score) DESC, component LIMIT :most"
    )
    wanted = [bindparam(column, value, AnyText()) for column, value in only.items()]
    return connection.scalars(text(best).bindparams(*wanted), values).all()


def _depths(worths: dict[str, float], counts: dict[str, int], budget: int) -> dict[str, int]:
    """Shares the postings out by worth. What a rare term does not need goes to the others."""
    depths: dict[str, int] = {}
    left = sum(worths.values())
    for term in sorted(worths, key=lambda term: counts[term] / worths[term]):
        depths[term] = min(counts[term], max(1, round(budget * worths[term] / left)))
        budget -= depths[term]
        left -= worths[term]
    return depths


def _union(parts: list[str]) -> str:
    """As text, since SQLAlchemy takes longer to build a union of this size than the database to run it."""
    return " UNION ALL ".join(f"SELECT * FROM ({part}) AS part{n}" for n, part in enumerate(parts))
