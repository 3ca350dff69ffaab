import pytest
from stored import FAILED, PASSED, ids, part, put, sql

from toolcrib.registry.search import fulltext
from toolcrib.registry.store.store import Store


def names(hits):
    return [hit.name for hit in hits]


def test_each_field_and_script_is_searched(store):
    put(
        store,
        [
            part("parse_csv", description="Splits the rows of a table."),
            part("slugify", source_code="import unicodedata", signature="slugify(heading)"),
            part("HTTPClient", also=["fetchPage"]),
            part("rm_dir"),
            part("ru", request="Вычислить факториал числа"),
            part("ja", request="文字列を逆順にする関数"),
            part("zh", request="计算两个点之间的距离"),
            part("ko", request="문자열을 뒤집는 함수"),
            part("pt", request="Validação de endereço"),
            part("hi", request="संख्या का वर्गमूल"),
        ],
    )
    expected = {
        "parse_csv": ["parse-csv", "parseCsv", "PARSECSV", "parsing", "Write a function that splits a row"],
        "slugify": ["unicodedata", "headings", "slug"],
        "HTTPClient": ["http", "client", "page"],
        "rm_dir": ["folder", "directories"],
        "ru": ["ФАКТОРИАЛ", "чисел факториалы"],
        "ja": ["逆順", "列", "文字列を逆に"],
        "zh": ["距离"],
        "ko": ["문자열"],
        "pt": ["validação", "endereco"],
        "hi": ["वर्गमूल"],
    }
    for name, queries in expected.items():
        assert {query: names(store.search(query, limit=1)) for query in queries} == {
            q: [name] for q in queries
        }


def test_no_query_is_an_error(store):
    queries = [
        "",
        " ",
        '"',
        "AND",
        "c++",
        "%",
        "_",
        "*",
        ":x",
        "a OR",
        "\0",
        "\ud800",
        "\u0301",
        "ゝ",
        "x" * 10**6,
    ]
    assert [store.search(query) for query in queries] == [[]] * len(queries)
    put(store, [part("parse_csv")])
    assert [store.search(query) for query in queries] == [[]] * len(queries)
    assert names(store.search("csv " + " ".join(f"word{n}" for n in range(5000)), limit=10**30)) == [
        "parse_csv"
    ]
    assert store.search("csv", kind="\0'") == store.search("csv", limit=-1) == []


def test_ranking(store):
    put(
        store,
        [
            part("x", also=["sort"], source_code="other words " * 50),
            part("sort_sorted", description="Sort, sort and sort."),
            part("sort_words", description="Orders the words."),
            part("unrelated", description="The one that is a function for this."),
        ],
    )
    assert names(store.search("sort")) == ["x", "sort_sorted", "sort_words"]
    hits = names(store.search("a function that sorts the words"))
    assert hits[0] == "sort_words" and "unrelated" not in hits


def test_filters_apply_before_the_cut(store, monkeypatch):
    monkeypatch.setattr(fulltext, "POSTINGS", 1)
    put(
        store,
        [part(f"shape{n}") for n in range(150)]
        + [part("Odd", kind="type", source_code="shape " + "x " * 99)],
    )
    store.record("shape7", FAILED)
    assert names(store.search("shape", kind="type", limit=1)) == ["Odd"]
    assert names(store.search("shape", evidence="failing", limit=1)) == ["shape7"]
    assert len(store.search("shape", limit=200)) == 151


def test_the_index_follows_every_change(store, location):
    put(store, [part("a", description="apples", request="fruit"), part("a@1.0.1", description="pears")])
    store.remember("a@1.0.0", "orchard")
    assert [ids(store.search(word)) for word in ("apples", "pears", "fruit", "orchard")] == [[]] + [
        ["a@1.0.1"]
    ] * 3
    store.yank("a")
    assert [ids(store.search(word)) for word in ("apples", "pears")] == [["a@1.0.0"], []]
    store.yank("a")
    assert sql(location, "SELECT term FROM postings UNION SELECT term FROM terms") == []


class Topics:
    name = "topics"

    def __init__(self):
        self.seen = []

    def embed(self, texts):
        self.seen += texts
        topics = [("cat", "feline"), ("car", "vehicle")]
        return [[sum(word in text for word in topic) for topic in topics] for text in texts]


def test_vectors_are_made_once_and_again_when_the_words_change(store):
    put(store, [part("cat"), part("car", kind="type"), part("plain")])
    embedder = Topics()
    assert names(store.search("feline", embedder=embedder)) == ["cat"]
    assert names(store.search("feline plain", embedder=embedder)) == ["cat", "plain"]
    store.record("cat", PASSED)
    assert store.search("feline", kind="type", embedder=embedder) == []
    assert len(embedder.seen) == 3 + 3
    store.remember("plain", "a vehicle")
    assert names(store.search("car", embedder=embedder)) == ["car", "plain"]
    assert len(embedder.seen) == 4 + 4


def test_a_component_that_is_replaced_while_it_is_embedded(store):
    class Meddling(Topics):
        def embed(self, texts):
            if not self.seen:
                put(store, [part("cat@1.0.1")])
                store.prune(["cat@1.0.0"])
            return super().embed(texts)

    put(store, [part("cat")])
    assert ids(store.search("cat", embedder=Meddling())) == ["cat@1.0.1"]


@pytest.mark.parametrize("embedder", [None, Topics()])
def test_a_read_only_registry_can_be_searched(tmp_path, embedder):
    with Store(str(tmp_path / "r.db")) as store:
        put(store, [part("cat")])
    with Store(f"sqlite:///file:{tmp_path}/r.db?mode=ro&uri=true") as store:
        assert names(store.search("feline" if embedder else "cats", embedder=embedder)) == ["cat"]
