import pytest
from replies import asked, ids, reply

OLD = """\
class Stock:
    def __init__(self):
        self.items = []

    def add(self, item):
        self.items.append(item)
        return len(self.items)

    def clear(self):
{}
"""
WHOLE = "        if self.items:\n            self.items = []"
TEST_ADD = "def test_add():\n    assert Stock().add('a') == 1\n"


@pytest.fixture
def stocked(crib):
    assert crib.add(OLD.format(WHOLE), tests=TEST_ADD).ok
    return crib


def test_a_models_update_cannot_leave_out_code_that_no_test_reaches(stocked):
    emptied = "`Stock.clear` is now empty"
    for body, reason in {
        "# ... existing code unchanged ...\n        ...": emptied,
        "pass": emptied,
        "'As before.'\n        return None": emptied,
        "raise NotImplementedError('later')": emptied,
        "if self.items:\n            ...": "`Stock.clear` has `...`",
    }.items():
        [failure] = stocked.add(OLD.format("        " + body), update=True, author="model").failures
        assert reason in failure.reason and "whole body" in failure.reason
    cut = OLD.partition("    def clear")[0] + "    # other methods unchanged\n    size = 0\n"
    assert "stands in for code" in stocked.add(cut, update=True, author="model").failures[0].reason
    assert len(stocked.history("Stock")) == 1


def test_a_body_may_be_emptied_under_a_test_or_removed(stocked):
    test = (
        "def test_kept():\n    stock = Stock()\n    stock.add(1)\n    stock.clear()\n    assert stock.items\n"
    )
    assert stocked.add(OLD.format("        pass"), tests=test, update=True).ok
    assert stocked.add(OLD.partition("    def clear")[0], update=True, retire=["test_kept"]).ok


def test_the_model_is_asked_again_for_the_whole_body(stocked, server):
    size = "\n    def size(self):\n        return len(self.items)\n"
    elided = OLD.format("        # ... existing code unchanged ...\n        ...")
    server.add(reply(elided.replace("        ...", "        pass") + size), reply(OLD.format(WHOLE) + size))
    result = stocked.build("Add size()", update="Stock", examples=["Stock().size() == 0"], plan=False)
    assert ids(result) == ["Stock@1.1.0"] and WHOLE in result.components[0].source_code
    assert "`Stock.clear` is now empty" in asked(server, 1)
