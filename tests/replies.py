"""Replies for the scripted model, and ways to read what it was asked."""

DOUBLE = "def double(n: int) -> int:\n    return n * 2\n"
WRONG_DOUBLE = "def double(n: int) -> int:\n    return n + 2\n"
DOUBLE_TESTS = "def test_double():\n    assert double(3) == 6\n    assert double(10) == 20\n"
POINT = "from dataclasses import dataclass\n\n\n@dataclass\nclass Point:\n    x: float\n    y: float\n"
POINT_TESTS = "def test_point():\n    point = Point(1, 2)\n    assert point.x == 1\n    assert point.y == 2\n"
DISTANCE = "def distance(a: Point, b: Point) -> float:\n    return math.hypot(a.x - b.x, a.y - b.y)\n"
DISTANCE_TESTS = "def test_distance():\n    assert distance(Point(0, 0), Point(3, 4)) == 5\n"


def reply(source, tests="", description=""):
    fields = {"source_code": source, "test_code": tests, "description": description}
    return {key: text for key, text in fields.items() if text}


def steps(*given):
    """A planner's reply. Each step is its name, then what it depends on."""
    split = [text.split() for text in given]
    return {"steps": [{"name": n, "description": f"The {n}.", "dependencies": rest} for n, *rest in split]}


def step(signature, *requirements, on=()):
    return {"signature": signature, "requirements": list(requirements), "dependencies": list(on)}


def design(*given, **fields):
    """A planner's reply, of the steps that `step` gives."""
    return fields | {"steps": list(given)}


def asked(server, number=-1):
    return server.requests[number]["messages"][-1]["content"]


def notices(seen):
    return "\n".join(event.text for event in seen if type(event).__name__ == "Notice")


def ids(result):
    assert result.ok, result.failures
    return [component.id for component in result.components]
