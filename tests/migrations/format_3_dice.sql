BEGIN TRANSACTION;
CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL, CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num));
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE bundles (digest TEXT NOT NULL, path TEXT NOT NULL, content TEXT NOT NULL, PRIMARY KEY (digest, path));
INSERT INTO "bundles" VALUES('4f8d7551dc511894be841f418f53e8b75459abdbf39426850d41ab368aafe5d0','support_7dbb7f51/tests/tables.py','72cd606a30201c602b373a065c9e4bb22c70894e322985a67dfd864625668bb9');
CREATE TABLE components (serial INTEGER NOT NULL, id TEXT NOT NULL, name TEXT NOT NULL, major INTEGER NOT NULL, minor INTEGER NOT NULL, patch INTEGER NOT NULL, yanked BOOLEAN NOT NULL, kind TEXT NOT NULL, language TEXT NOT NULL, hash TEXT NOT NULL, signature TEXT NOT NULL, description TEXT NOT NULL, names TEXT NOT NULL, pins TEXT NOT NULL, requirements TEXT NOT NULL, model TEXT NOT NULL, request TEXT NOT NULL, reason TEXT NOT NULL, created_at TEXT NOT NULL, source_code TEXT NOT NULL, PRIMARY KEY (serial));
INSERT INTO "components" VALUES(1,'test_port@1.0.0','test_port',1,0,0,0,'function','python','sha256-1:0bb5b5923a285d461e7b4b9dc3c6880a924e0be73cb64e13c85a1c19d6af11ff','test_port(port)','','["test_port"]','[]','[]','','','first version','2026-12-31T06:34:03+00:00','def test_port(port):
    return 0 < port < 65536
');
INSERT INTO "components" VALUES(2,'SIDES@1.0.0','SIDES',1,0,0,0,'constant','python','sha256-1:ccf1c4b13ff91ac056fc928c997add3ecf38282f93d0509cc5cec3382710b3c5','SIDES = 6','','["SIDES"]','[]','[]','','','first version','2026-12-31T06:34:08+00:00','SIDES = 6
');
INSERT INTO "components" VALUES(3,'roll@1.0.0','roll',1,0,0,0,'function','python','sha256-1:d3acb712cdd2011de4f2b22f7f5c938402d06b1403bd99cda52ce29014058421','roll()','','["roll"]','[["SIDES","1.0.0",["SIDES"]]]','[]','','','first version','2026-12-31T06:34:08+00:00','from random import randint


def roll():
    return randint(1, SIDES)
');
INSERT INTO "components" VALUES(4,'roll_twice@1.0.0','roll_twice',1,0,0,0,'function','python','sha256-1:07b9342f539c6c64cd2f6af8fda9939b1d333511ed563d0cc8a64c8b18feb15f','roll_twice()','','["roll_twice"]','[["roll","1.0.0",["roll"]]]','[]','','','first version','2026-12-31T06:34:08+00:00','def roll_twice():
    return roll() + roll()
');
INSERT INTO "components" VALUES(5,'random@1.0.0','random',1,0,0,0,'function','python','sha256-1:e11523597b3e7b5a53c00d21bf9fee6f95a354f4d7a150a61ee3e2533bf1f82f','random()','A die''s face as text.','["random"]','[["roll","1.0.0",["roll"]]]','[]','','','first version','2026-12-31T06:34:08+00:00','def random():
    """A die''s face as text."""
    return str(roll())
');
INSERT INTO "components" VALUES(6,'roll_later@1.0.0','roll_later',1,0,0,0,'function','python','sha256-1:f7874431ad8df490719a2ea355582d9c21ef6d4e999b340a6641af858cc51a8e','async roll_later()','','["roll_later"]','[["roll","1.0.0",["roll"]]]','[]','','','first version','2026-12-31T06:34:09+00:00','async def roll_later():
    return roll()
');
CREATE TABLE contents (digest TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (digest));
INSERT INTO "contents" VALUES('72cd606a30201c602b373a065c9e4bb22c70894e322985a67dfd864625668bb9',X'696D706F7274207379730A0A64696365203D207379732E6D6F64756C65735B5F5F6E616D655F5F2E706172746974696F6E28222E74657374732E737570706F72745F376462623766353122295B305D5D0A0A0A646566206869676865737428293A0A2020202072657475726E2032202A20646963652E53494445530A0A0A636C6173732052616E6765733A0A2020202064656620746573745F696E5F72616E67652873656C66293A0A20202020202020206173736572742032203C3D2073656C662E7468726F772829203C3D206869676865737428290A');
CREATE TABLE conversations (id INTEGER NOT NULL, title TEXT NOT NULL, folder TEXT NOT NULL, created_at TEXT NOT NULL, updated_at TEXT NOT NULL, PRIMARY KEY (id));
CREATE TABLE doubts (serial INTEGER NOT NULL, component INTEGER NOT NULL, settled BOOLEAN NOT NULL, facts TEXT NOT NULL, PRIMARY KEY (serial), FOREIGN KEY(component) REFERENCES components (serial) ON DELETE CASCADE);
CREATE TABLE edges (component INTEGER NOT NULL, target INTEGER NOT NULL, runtime BOOLEAN NOT NULL, PRIMARY KEY (component, target, runtime), FOREIGN KEY(component) REFERENCES components (serial), FOREIGN KEY(target) REFERENCES components (serial))
 WITHOUT ROWID

;
INSERT INTO "edges" VALUES(3,2,1);
INSERT INTO "edges" VALUES(4,2,0);
INSERT INTO "edges" VALUES(2,3,0);
INSERT INTO "edges" VALUES(4,3,1);
INSERT INTO "edges" VALUES(5,3,1);
INSERT INTO "edges" VALUES(6,3,1);
INSERT INTO "edges" VALUES(2,4,0);
INSERT INTO "edges" VALUES(2,5,0);
CREATE TABLE events (id INTEGER NOT NULL, run INTEGER NOT NULL, kind TEXT NOT NULL, at TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (id), FOREIGN KEY(run) REFERENCES runs (id));
CREATE TABLE exports (name TEXT NOT NULL, component INTEGER NOT NULL, PRIMARY KEY (name, component), FOREIGN KEY(component) REFERENCES components (serial))
 WITHOUT ROWID

;
INSERT INTO "exports" VALUES('test_port',1);
INSERT INTO "exports" VALUES('SIDES',2);
INSERT INTO "exports" VALUES('roll',3);
INSERT INTO "exports" VALUES('roll_twice',4);
INSERT INTO "exports" VALUES('random',5);
INSERT INTO "exports" VALUES('roll_later',6);
CREATE TABLE memberships (name TEXT NOT NULL, module TEXT NOT NULL, PRIMARY KEY (name));
INSERT INTO "memberships" VALUES('test_port','dice');
INSERT INTO "memberships" VALUES('SIDES','dice');
INSERT INTO "memberships" VALUES('roll','dice');
INSERT INTO "memberships" VALUES('roll_twice','dice');
INSERT INTO "memberships" VALUES('random','dice');
INSERT INTO "memberships" VALUES('roll_later','dice');
CREATE TABLE newest (component INTEGER NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, evidence TEXT NOT NULL, weights TEXT NOT NULL, PRIMARY KEY (component), FOREIGN KEY(component) REFERENCES components (serial));
INSERT INTO "newest" VALUES(1,'test_port','function','user-tested','{"port":90,"test":83,"testport":83,"def":64,"return":64,"0":64,"65536":64}');
INSERT INTO "newest" VALUES(2,'SIDES','constant','user-tested','{"side":91,"6":81}');
INSERT INTO "newest" VALUES(3,'roll','function','user-tested','{"roll":90,"randint":77,"from":62,"random":62,"import":62,"def":62,"return":62,"1":62,"side":62}');
INSERT INTO "newest" VALUES(4,'roll_twice','function','user-tested','{"roll":90,"twice":84,"rolltwic":84,"def":68,"return":68}');
INSERT INTO "newest" VALUES(5,'random','function','user-tested','{"random":90,"a":76,"die":76,"s":76,"face":76,"as":76,"text":76,"def":61,"return":61,"str":61,"roll":61}');
INSERT INTO "newest" VALUES(6,'roll_later','function','user-tested','{"roll":88,"later":84,"rolllat":84,"async":72,"def":68,"return":68}');
CREATE TABLE postings (term TEXT NOT NULL, weight INTEGER NOT NULL, component INTEGER NOT NULL, PRIMARY KEY (term, weight, component))
 WITHOUT ROWID

;
INSERT INTO "postings" VALUES('0',64,1);
INSERT INTO "postings" VALUES('1',62,3);
INSERT INTO "postings" VALUES('6',81,2);
INSERT INTO "postings" VALUES('65536',64,1);
INSERT INTO "postings" VALUES('a',76,5);
INSERT INTO "postings" VALUES('as',76,5);
INSERT INTO "postings" VALUES('async',72,6);
INSERT INTO "postings" VALUES('def',61,5);
INSERT INTO "postings" VALUES('def',62,3);
INSERT INTO "postings" VALUES('def',64,1);
INSERT INTO "postings" VALUES('def',68,4);
INSERT INTO "postings" VALUES('def',68,6);
INSERT INTO "postings" VALUES('die',76,5);
INSERT INTO "postings" VALUES('face',76,5);
INSERT INTO "postings" VALUES('from',62,3);
INSERT INTO "postings" VALUES('import',62,3);
INSERT INTO "postings" VALUES('later',84,6);
INSERT INTO "postings" VALUES('port',90,1);
INSERT INTO "postings" VALUES('randint',77,3);
INSERT INTO "postings" VALUES('random',62,3);
INSERT INTO "postings" VALUES('random',90,5);
INSERT INTO "postings" VALUES('return',61,5);
INSERT INTO "postings" VALUES('return',62,3);
INSERT INTO "postings" VALUES('return',64,1);
INSERT INTO "postings" VALUES('return',68,4);
INSERT INTO "postings" VALUES('return',68,6);
INSERT INTO "postings" VALUES('roll',61,5);
INSERT INTO "postings" VALUES('roll',88,6);
INSERT INTO "postings" VALUES('roll',90,3);
INSERT INTO "postings" VALUES('roll',90,4);
INSERT INTO "postings" VALUES('rolllat',84,6);
INSERT INTO "postings" VALUES('rolltwic',84,4);
INSERT INTO "postings" VALUES('s',76,5);
INSERT INTO "postings" VALUES('side',62,3);
INSERT INTO "postings" VALUES('side',91,2);
INSERT INTO "postings" VALUES('str',61,5);
INSERT INTO "postings" VALUES('test',83,1);
INSERT INTO "postings" VALUES('testport',83,1);
INSERT INTO "postings" VALUES('text',76,5);
INSERT INTO "postings" VALUES('twice',84,4);
CREATE TABLE pruned (name TEXT NOT NULL, version TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (name, version))
 WITHOUT ROWID

;
CREATE TABLE requests (serial INTEGER NOT NULL, digest TEXT NOT NULL, name TEXT NOT NULL, wording TEXT NOT NULL, PRIMARY KEY (serial));
CREATE TABLE runs (id INTEGER NOT NULL, status TEXT NOT NULL, digest TEXT NOT NULL, cancel_requested BOOLEAN NOT NULL, owner TEXT NOT NULL, created_at TEXT NOT NULL, updated_at TEXT NOT NULL, task TEXT NOT NULL, request TEXT NOT NULL, "plan" TEXT NOT NULL, result TEXT NOT NULL, PRIMARY KEY (id));
CREATE TABLE steps (serial INTEGER NOT NULL, run INTEGER NOT NULL, name TEXT NOT NULL, outcome TEXT NOT NULL, component_id TEXT NOT NULL, PRIMARY KEY (serial), FOREIGN KEY(run) REFERENCES runs (id));
CREATE TABLE suite_bundles (suite INTEGER NOT NULL, bundle TEXT NOT NULL, PRIMARY KEY (suite), FOREIGN KEY(suite) REFERENCES suites (serial) ON DELETE CASCADE);
INSERT INTO "suite_bundles" VALUES(2,'4f8d7551dc511894be841f418f53e8b75459abdbf39426850d41ab368aafe5d0');
INSERT INTO "suite_bundles" VALUES(4,'4f8d7551dc511894be841f418f53e8b75459abdbf39426850d41ab368aafe5d0');
CREATE TABLE suites (serial INTEGER NOT NULL, component INTEGER NOT NULL, author TEXT NOT NULL, pins TEXT NOT NULL, code TEXT NOT NULL, PRIMARY KEY (serial), FOREIGN KEY(component) REFERENCES components (serial));
INSERT INTO "suites" VALUES(1,1,'user','[]','from .. import test_port as check_port
import pytest


@pytest.mark.slow
def test_ports():
    assert check_port(80) and not check_port(0)
');
INSERT INTO "suites" VALUES(2,2,'user','[["random","1.0.0",["random"]],["roll","1.0.0",["roll"]],["roll_twice","1.0.0",["roll_twice"]]]','from .. import random
from unittest import mock
from .support_7dbb7f51.tests.tables import Ranges, highest


class _WholeModule:
    """Several modules as one: a name that is patched here is patched in each of them that has it."""

    def __init__(self, alias, *modules):
        import sys

        package = __package__.rpartition(".")[0]
        found = filter(None, (sys.modules.get(f"{package}.{name}") for name in modules))
        object.__setattr__(self, "__name__", f"{__name__}.{alias}")
        object.__setattr__(self, "_spaces", [vars(module) for module in found])
        object.__setattr__(self, "_homes", {})

    @property
    def __dict__(self):
        # A patch looks here for the value to put back, and deletes the name if there is none.
        return {name: value for space in reversed(self._spaces) for name, value in space.items()}

    def _holding(self, name):
        spaces = [space for space in self._spaces if name in space]
        return self._homes.setdefault(name, spaces or self._spaces)

    def __getattr__(self, name):
        for space in self._spaces:
            if name in space:
                return space[name]
        raise AttributeError(f"the module has no attribute {name!r}")

    def __setattr__(self, name, value):
        for space in self._holding(name):
            space[name] = value

    def __delattr__(self, name):
        for space in self._holding(name):
            space.pop(name, None)


dice = _WholeModule("dice", "_sides_const", "_random", "_roll", "_roll_twice")
subject_module = _WholeModule("subject_module", "_sides_const", "_random", "_roll", "_roll_twice")


def test_roll(monkeypatch):
    monkeypatch.setattr(dice, "randint", lambda low, high: high)
    assert dice.roll() == 6


@mock.patch(subject_module.__name__ + ''.randint'', return_value=4)
def test_twice(randint):
    assert dice.roll_twice() == 8


def test_highest():
    with mock.patch(subject_module.__name__ + ''.randint'', side_effect=max):
        assert dice.roll_twice() == highest() == 12


def test_random():
    with mock.patch(subject_module.__name__ + ''.roll'', return_value=3):
        assert random() == "3"


class TestTwice(Ranges):
    def throw(self):
        return dice.roll_twice()
');
INSERT INTO "suites" VALUES(3,3,'user','[]','class _WholeModule:
    """Several modules as one: a name that is patched here is patched in each of them that has it."""

    def __init__(self, alias, *modules):
        import sys

        package = __package__.rpartition(".")[0]
        found = filter(None, (sys.modules.get(f"{package}.{name}") for name in modules))
        object.__setattr__(self, "__name__", f"{__name__}.{alias}")
        object.__setattr__(self, "_spaces", [vars(module) for module in found])
        object.__setattr__(self, "_homes", {})

    @property
    def __dict__(self):
        # A patch looks here for the value to put back, and deletes the name if there is none.
        return {name: value for space in reversed(self._spaces) for name, value in space.items()}

    def _holding(self, name):
        spaces = [space for space in self._spaces if name in space]
        return self._homes.setdefault(name, spaces or self._spaces)

    def __getattr__(self, name):
        for space in self._spaces:
            if name in space:
                return space[name]
        raise AttributeError(f"the module has no attribute {name!r}")

    def __setattr__(self, name, value):
        for space in self._holding(name):
            space[name] = value

    def __delattr__(self, name):
        for space in self._holding(name):
            space.pop(name, None)


dice = _WholeModule("dice", "_roll", "_sides_const")


def test_roll(monkeypatch):
    monkeypatch.setattr(dice, "randint", lambda low, high: high)
    assert dice.roll() == 6
');
INSERT INTO "suites" VALUES(4,4,'user','[["SIDES","1.0.0",["SIDES"]]]','from unittest import mock
from .support_7dbb7f51.tests.tables import Ranges, highest


class _WholeModule:
    """Several modules as one: a name that is patched here is patched in each of them that has it."""

    def __init__(self, alias, *modules):
        import sys

        package = __package__.rpartition(".")[0]
        found = filter(None, (sys.modules.get(f"{package}.{name}") for name in modules))
        object.__setattr__(self, "__name__", f"{__name__}.{alias}")
        object.__setattr__(self, "_spaces", [vars(module) for module in found])
        object.__setattr__(self, "_homes", {})

    @property
    def __dict__(self):
        # A patch looks here for the value to put back, and deletes the name if there is none.
        return {name: value for space in reversed(self._spaces) for name, value in space.items()}

    def _holding(self, name):
        spaces = [space for space in self._spaces if name in space]
        return self._homes.setdefault(name, spaces or self._spaces)

    def __getattr__(self, name):
        for space in self._spaces:
            if name in space:
                return space[name]
        raise AttributeError(f"the module has no attribute {name!r}")

    def __setattr__(self, name, value):
        for space in self._holding(name):
            space[name] = value

    def __delattr__(self, name):
        for space in self._holding(name):
            space.pop(name, None)


dice = _WholeModule("dice", "_roll_twice", "_sides_const", "_roll")
subject_module = _WholeModule("subject_module", "_roll_twice", "_sides_const", "_roll")


@mock.patch(subject_module.__name__ + ''.randint'', return_value=4)
def test_twice(randint):
    assert dice.roll_twice() == 8


def test_highest():
    with mock.patch(subject_module.__name__ + ''.randint'', side_effect=max):
        assert dice.roll_twice() == highest() == 12


class TestTwice(Ranges):
    def throw(self):
        return dice.roll_twice()
');
INSERT INTO "suites" VALUES(5,5,'user','[]','from .. import random
from unittest import mock


class _WholeModule:
    """Several modules as one: a name that is patched here is patched in each of them that has it."""

    def __init__(self, alias, *modules):
        import sys

        package = __package__.rpartition(".")[0]
        found = filter(None, (sys.modules.get(f"{package}.{name}") for name in modules))
        object.__setattr__(self, "__name__", f"{__name__}.{alias}")
        object.__setattr__(self, "_spaces", [vars(module) for module in found])
        object.__setattr__(self, "_homes", {})

    @property
    def __dict__(self):
        # A patch looks here for the value to put back, and deletes the name if there is none.
        return {name: value for space in reversed(self._spaces) for name, value in space.items()}

    def _holding(self, name):
        spaces = [space for space in self._spaces if name in space]
        return self._homes.setdefault(name, spaces or self._spaces)

    def __getattr__(self, name):
        for space in self._spaces:
            if name in space:
                return space[name]
        raise AttributeError(f"the module has no attribute {name!r}")

    def __setattr__(self, name, value):
        for space in self._holding(name):
            space[name] = value

    def __delattr__(self, name):
        for space in self._holding(name):
            space.pop(name, None)


subject_module = _WholeModule("subject_module", "_random", "_roll", "_sides_const")


def test_random():
    with mock.patch(subject_module.__name__ + ''.roll'', return_value=3):
        assert random() == "3"
');
INSERT INTO "suites" VALUES(6,6,'user','[]','class _WholeModule:
    """Several modules as one: a name that is patched here is patched in each of them that has it."""

    def __init__(self, alias, *modules):
        import sys

        package = __package__.rpartition(".")[0]
        found = filter(None, (sys.modules.get(f"{package}.{name}") for name in modules))
        object.__setattr__(self, "__name__", f"{__name__}.{alias}")
        object.__setattr__(self, "_spaces", [vars(module) for module in found])
        object.__setattr__(self, "_homes", {})

    @property
    def __dict__(self):
        # A patch looks here for the value to put back, and deletes the name if there is none.
        return {name: value for space in reversed(self._spaces) for name, value in space.items()}

    def _holding(self, name):
        spaces = [space for space in self._spaces if name in space]
        return self._homes.setdefault(name, spaces or self._spaces)

    def __getattr__(self, name):
        for space in self._spaces:
            if name in space:
                return space[name]
        raise AttributeError(f"the module has no attribute {name!r}")

    def __setattr__(self, name, value):
        for space in self._holding(name):
            space[name] = value

    def __delattr__(self, name):
        for space in self._holding(name):
            space.pop(name, None)


dice = _WholeModule("dice", "_roll_later", "_roll", "_sides_const")


async def test_later(monkeypatch):
    monkeypatch.setattr(dice, "SIDES", 1)
    assert await dice.roll_later() == 1
');
CREATE TABLE terms (term TEXT NOT NULL, components INTEGER NOT NULL, PRIMARY KEY (term))
 WITHOUT ROWID

;
INSERT INTO "terms" VALUES('',6);
INSERT INTO "terms" VALUES('0',1);
INSERT INTO "terms" VALUES('1',1);
INSERT INTO "terms" VALUES('6',1);
INSERT INTO "terms" VALUES('65536',1);
INSERT INTO "terms" VALUES('a',1);
INSERT INTO "terms" VALUES('as',1);
INSERT INTO "terms" VALUES('async',1);
INSERT INTO "terms" VALUES('def',5);
INSERT INTO "terms" VALUES('die',1);
INSERT INTO "terms" VALUES('face',1);
INSERT INTO "terms" VALUES('from',1);
INSERT INTO "terms" VALUES('import',1);
INSERT INTO "terms" VALUES('later',1);
INSERT INTO "terms" VALUES('port',1);
INSERT INTO "terms" VALUES('randint',1);
INSERT INTO "terms" VALUES('random',2);
INSERT INTO "terms" VALUES('return',5);
INSERT INTO "terms" VALUES('roll',4);
INSERT INTO "terms" VALUES('rolllat',1);
INSERT INTO "terms" VALUES('rolltwic',1);
INSERT INTO "terms" VALUES('s',1);
INSERT INTO "terms" VALUES('side',2);
INSERT INTO "terms" VALUES('str',1);
INSERT INTO "terms" VALUES('test',1);
INSERT INTO "terms" VALUES('testport',1);
INSERT INTO "terms" VALUES('text',1);
INSERT INTO "terms" VALUES('twice',1);
CREATE TABLE toolcrib_format (format INTEGER NOT NULL, oldest_reader TEXT NOT NULL, oldest_writer TEXT NOT NULL);
INSERT INTO "toolcrib_format" VALUES(3,'0.1.0','0.2.0');
CREATE TABLE turns (id INTEGER NOT NULL, conversation INTEGER NOT NULL, role TEXT NOT NULL, at TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (id), FOREIGN KEY(conversation) REFERENCES conversations (id));
CREATE TABLE vectors (component INTEGER NOT NULL, embedder TEXT NOT NULL, vector BLOB NOT NULL, PRIMARY KEY (component, embedder), FOREIGN KEY(component) REFERENCES components (serial));
CREATE TABLE verifications (serial INTEGER NOT NULL, component INTEGER NOT NULL, facts TEXT NOT NULL, PRIMARY KEY (serial), FOREIGN KEY(component) REFERENCES components (serial));
INSERT INTO "verifications" VALUES(1,1,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":5,"mutants_killed":2,"report":"","at":"2026-12-31T06:34:03+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(2,2,'{"passed":true,"user_tested":true,"tests":5,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":1,"mutants_killed":1,"report":"","at":"2026-12-31T06:34:04+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(3,3,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":2,"mutants_killed":1,"report":"","at":"2026-12-31T06:34:05+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(4,4,'{"passed":true,"user_tested":true,"tests":3,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":2,"mutants_killed":2,"report":"","at":"2026-12-31T06:34:06+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(5,5,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":1,"mutants_killed":1,"report":"","at":"2026-12-31T06:34:08+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(6,6,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":1,"mutants_killed":1,"report":"","at":"2026-12-31T06:34:09+00:00","unstable":false}');
CREATE UNIQUE INDEX components_by_id ON components (id);
CREATE UNIQUE INDEX components_by_number ON components (name, major, minor, patch);
CREATE INDEX suites_by_component ON suites (component, serial);
CREATE INDEX verifications_by_component ON verifications (component, serial);
CREATE INDEX edges_by_target ON edges (target);
CREATE INDEX exports_by_component ON exports (component);
CREATE UNIQUE INDEX requests_by_digest ON requests (digest, name);
CREATE INDEX requests_by_name ON requests (name);
CREATE UNIQUE INDEX newest_by_name ON newest (name);
CREATE INDEX runs_by_status ON runs (status, id);
CREATE INDEX runs_by_digest ON runs (digest, status, id);
CREATE INDEX steps_by_run ON steps (run);
CREATE INDEX events_by_run ON events (run, id);
CREATE INDEX turns_by_conversation ON turns (conversation, id);
CREATE INDEX doubts_by_component ON doubts (component, serial);
CREATE INDEX memberships_by_module ON memberships (module, name);
COMMIT;
