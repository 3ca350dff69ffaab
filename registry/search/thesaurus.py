"""What search knows of programmers' English."""

from functools import cache

from . import words

_FILLER = """
a an and as be by can do for from function given how i in is it my of on or that the this to use what which
with you
"""

_ABBREVIATIONS = """
abs absolute; app application; arg argument; arr array ndarray; attr attribute; auth authentication;
avg average mean; bool boolean; calc calculate compute; char character; cmd command; col column;
config configuration; conn connection; coord coordinate; cur curr current; db database; del delete remove;
df dataframe; dict dictionary; diff difference; dir directory folder; dist distance; doc document;
dst dest destination; dt datetime; dup duplicate; elem element; env environment; err error; exc exception;
ext extension; fmt format; freq frequency; func function fn; hex hexadecimal; idx index indices; img image;
info information; init initialize; int integer; len length; lib library; lst list; mat matrix matrices;
max maximum; mem memory; min minimum; mod module; ms millisecond; msg message; np numpy; num number;
obj object; param parameter; pd pandas; plt matplotlib pyplot; pos position; prev previous; prob probability;
proc process; rand random; regex regexp; req request; resp response; sec second; sep separator delimiter;
seq sequence; src source; std stdev deviation; str string; temp tmp temporary; txt text; val value;
var variable; vec vector
"""

_SYNONYMS = """
add append; check test determine verify validate whether; convert cast transform turn change; count number;
create make build generate; empty blank; equal same; find search locate; get return retrieve fetch obtain;
item element; largest biggest highest max; merge combine join concatenate; print display show output;
read load; reverse invert; run execute; size length; smallest lowest min; sort order; split divide;
stop exit quit terminate kill; strip trim; sum total; unique distinct; whitespace space; write save dump
"""


@cache
def fillers() -> dict[str, float]:
    """Terms that say little about what is wanted, each with the share of its weight that it keeps."""
    return dict.fromkeys(words.terms(_FILLER), 0.2) | {"python": 0.01}


@cache
def relatives() -> dict[str, dict[str, float]]:
    """For a term, those that may stand in for it, each with the share of its weight that it earns."""
    found: dict[str, dict[str, float]] = {}
    for groups, share in ((_SYNONYMS, 0.7), (_ABBREVIATIONS, 0.8)):
        for group in map(words.terms, groups.split(";")):
            for term in group:
                found.setdefault(term, {}).update({other: share for other in group if other != term})
    return found
