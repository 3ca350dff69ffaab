from dataclasses import replace

import pytest
from stored import PASSED, part

from toolcrib.registry.component import proof


@pytest.mark.parametrize(("coverage", "shown"), [(0.75, "75%"), (0.998, "99%"), (1.0, "100%")])
def test_only_whole_coverage_is_shown_as_whole(coverage, shown):
    assert f"; {shown} of lines run" in proof(part("f", verification=replace(PASSED, coverage=coverage)))
