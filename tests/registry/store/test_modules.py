import pytest
from stored import ids, part, put

from toolcrib.registry.component import MOST_SUPPORT_BYTES, Suite, SupportFile
from toolcrib.registry.errors import ConflictError, InputError, NotFoundError


@pytest.fixture
def codecs(store):
    put(store, [part("encode", module="text.rot13"), part("decode", module="text.rot13"), part("loose")])
    put(store, [part("morse.encode", also=["DOT"]), part("morse.encode@1.1.0", also=["DOT"])])
    return store


@pytest.mark.parametrize(
    ("ref", "id_"),
    [
        ("encode", "encode@1.0.0"),
        ("text.rot13.encode", "encode@1.0.0"),
        ("text.rot13.encode_1_0_0", "encode@1.0.0"),
        ("morse.encode", "morse.encode@1.1.0"),
        ("morse.DOT@1", "morse.encode@1.1.0"),
        ("morse.encode@1.0", "morse.encode@1.0.0"),
        ("morse.encode_1_0_0", "morse.encode@1.0.0"),
    ],
)
def test_every_form_of_reference_works_after_a_module(codecs, ref, id_):
    assert codecs.get(ref).id == id_


@pytest.mark.parametrize(
    ("ref", "said"),
    [("morse.decode", "Did you mean decode"), ("DOT", "Did you mean morse.DOT"), ("morse", "is a module")],
)
def test_a_reference_finds_nothing_outside_its_module(codecs, ref, said):
    assert codecs.find(ref) is None
    with pytest.raises(NotFoundError, match=said):
        codecs.get(ref)


def test_modules_are_listed_and_filter(codecs):
    assert codecs.modules() == {"morse": 1, "text.rot13": 2}
    assert ids(codecs.members("text.rot13")) == ["decode@1.0.0", "encode@1.0.0"]
    assert ids(codecs.list(module="text")) == ids(codecs.members("text.rot13"))
    assert (codecs.count(module="morse"), codecs.count(module="morse", kind="type")) == (1, 0)
    assert ids(codecs.search("encode")) == ["encode@1.0.0", "morse.encode@1.1.0"]
    assert ids(codecs.search("encode", module="morse")) == ["morse.encode@1.1.0"]
    assert ids(codecs.search("encoding", module="text")) == ["encode@1.0.0"]
    assert ids(codecs.search("encoding", module="tex")) == []


def test_a_components_name_wins_over_a_modules(codecs):
    assert codecs.expand(["text", "morse", "loose@1"]) == ["decode", "encode", "morse.encode", "loose@1"]
    put(codecs, [part("morse")])
    assert codecs.expand(["morse", "morse.*"]) == ["morse", "morse.encode"]
    with pytest.raises(NotFoundError, match="No module"):
        codecs.expand(["absent.*"])


def test_namesakes_have_their_own_histories_and_share_a_closure(codecs):
    [both] = put(codecs, [part("both", "encode@1.0.0", "relay@1.0.0"), part("relay", "morse.encode@1.0.0")])[
        :1
    ]
    assert set(ids(codecs.closure([both]))) == {"encode@1.0.0", "morse.encode@1.0.0", "relay@1.0.0", both.id}
    assert ids(codecs.history("morse.encode")) == ["morse.encode@1.0.0", "morse.encode@1.1.0"]
    assert ids(codecs.dependents("morse.encode")) == ["relay@1.0.0"]
    with pytest.raises(ConflictError, match=r"belongs to the component morse\.encode"):
        put(codecs, [part("morse.DOT")])


def test_a_component_keeps_its_module_until_it_is_pruned(codecs):
    assert put(codecs, [part("decode@1.0.1")])[0].module == "text.rot13"
    codecs.prune([codecs.yank("decode").id, codecs.yank("decode").id])
    assert put(codecs, [part("decode@2.0.0")])[0].module == ""


@pytest.mark.parametrize("path", ["", "/etc/a", "../a", "a/../../b", "a\\b", "C:a", "a\0"])
def test_a_support_file_stays_in_its_folder(path):
    with pytest.raises(InputError, match="cannot be the path"):
        SupportFile(path, b"")


def test_support_files_have_a_limit():
    with pytest.raises(InputError, match="10,000,000 bytes"):
        Suite("", "user", files=(SupportFile("a", bytes(MOST_SUPPORT_BYTES + 1)),))
