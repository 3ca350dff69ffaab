"""The tests that a fork server runs once, to warm pytest up, and the hook that collects them."""

import sys
import unittest
from pathlib import Path

import pytest


def pytest_collection(session: pytest.Session) -> bool:
    """pytest cannot import this file by its path, as the folders above it are not packages here."""
    module = pytest.Module.from_parent(session, path=Path(__file__))
    module.obj = sys.modules[__name__]
    session.items = list(session.genitems(module))
    session.testscollected = len(session.items)
    return True


@pytest.mark.parametrize("number", [1, 2])
def test_function(number: int) -> None:
    with pytest.raises(ValueError, match="literal"):
        int("x")
    assert [number] == pytest.approx([number])


class TestClass(unittest.TestCase):
    def test_method(self) -> None:
        self.assertEqual(int("1"), 1)
