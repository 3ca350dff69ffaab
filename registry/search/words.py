"""Turns prose and code, in any script, into the terms that search matches."""

import re
import unicodedata
from functools import lru_cache

from Stemmer import Stemmer

LONGEST = 40

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces between words, or none before their endings.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f"
)
# The vowel signs of Indic scripts are part of a word, though \w does not match them.
_SIGNS = "\u0900-\u0963\u0966-\u0dff"


def terms(text: str) -> list[str]:
    """`parseCsv`, `parse_csv` and "parsing CSVs" share terms. An identifier also counts as a whole."""
    text = unicodedata.normalize("NFKC", text)
    found: list[str] = []
    if not text.isascii():
        for run in re.findall(f"[{_UNSPACED}]+", text):
            found += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
        text = re.sub(f"[{_UNSPACED}]+|[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]", _gap, text)
    for word in re.findall(rf"[\w{_SIGNS}]+", text):
        found += _word_terms(word[: LONGEST * 5])
    return found


def _gap(match: re.Match[str]) -> str:
    return "" if unicodedata.combining(match[0][0]) else " "


@lru_cache(maxsize=20_000)
def _word_terms(word: str) -> tuple[str, ...]:
    parts = split_identifier(word)
    return tuple(_stem(part) for part in ([*parts, "".join(parts)] if len(parts) > 1 else parts))


def split_identifier(word: str) -> list[str]:
    return re.sub(
        r"_|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z])(?=[0-9])", " ", word
    ).split()


def _stem(word: str) -> str:
    word = word.casefold()[:LONGEST]
    # A stemmer cannot be shared between threads, and is cheap to make.
    if "а" <= word[0] <= "ё":
        # One pass takes a bare noun's last letters for an ending, but leaves them on its inflected forms.
        stemmer = Stemmer("russian", 0)
        while word != (stem := stemmer.stemWord(word) or word):
            word = stem
        return word
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
    return Stemmer("english", 0).stemWord(plain) or word
