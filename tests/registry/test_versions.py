import pytest

from toolcrib.registry.errors import InputError
from toolcrib.registry.versions import number


def test_versions_are_ordered_as_numbers():
    assert sorted(["1.10.0", "2.0.0", "1.9.3"], key=number) == ["1.9.3", "1.10.0", "2.0.0"]


@pytest.mark.parametrize("text", ["", "1.0", "01.0.0", "1.0.0-rc1", "1.0.0+7", "1.0.0\n", "1000000000.0.0"])
def test_only_the_plain_form_is_a_version(text):
    with pytest.raises(InputError, match="not a version number"):
        number(text)
