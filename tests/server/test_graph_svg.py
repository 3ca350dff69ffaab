from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from toolcrib.registry.component import Component, Pin
from toolcrib.server.graph_svg import MOST_DEPENDENCIES, MOST_DEPENDENTS, draw


def component(name, *needs):
    pins = tuple(Pin(each, "1.0.0", (each,)) for each in needs)
    return Component(name, "function", "", "", "", (name,), "1.0.0", pins)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sets(st.sampled_from(list(combinations(range(8), 2)))), st.integers(0, 3))
def test_boxes_do_not_overlap_and_arrows_point_right(edges, users):
    names = [f"part{'_x' * 3 * n}" for n in range(8)]
    stored = [component(names[n], *(names[b] for a, b in edges if a == n)) for n in range(8)]
    dependents = [component(f"user{n}", names[0]) for n in range(users)]
    picture = draw(stored[0], dependents, {each.id: each for each in stored}.__getitem__)

    boxes = {box.component.id: box for box in picture.boxes}
    assert len(picture.arrows) == sum(len(box.component.pins) for box in picture.boxes)
    for box in picture.boxes:
        assert 0 <= box.x <= picture.width - box.width
        assert 0 <= box.y <= picture.height - box.height
        assert all(box.x + box.width < boxes[target].x for target in box.component.dependencies)
    assert all(a.x != b.x or abs(a.y - b.y) > a.height for a, b in combinations(picture.boxes, 2))


def test_a_crowd_is_cut_short_and_counted():
    subject = component("hub", *(f"part{n}" for n in range(MOST_DEPENDENCIES + 5)))
    dependents = [component(f"user{n}", "hub") for n in range(MOST_DEPENDENTS + 2)]
    picture = draw(subject, dependents, lambda ref: component(ref.partition("@")[0]))
    assert (len(picture.boxes), picture.left_out) == (1 + MOST_DEPENDENCIES + MOST_DEPENDENTS, 7)
