BEGIN TRANSACTION;
CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL, CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num));
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE bundles (digest TEXT NOT NULL, path TEXT NOT NULL, content TEXT NOT NULL, PRIMARY KEY (digest, path));
INSERT INTO "bundles" VALUES('e945acfb071eccd0f55faf09444d704bee96ccfdf2caa2ab508bb6034ebb6fa0','support_c429dbf5/tests/.keep','e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855');
INSERT INTO "bundles" VALUES('e945acfb071eccd0f55faf09444d704bee96ccfdf2caa2ab508bb6034ebb6fa0','support_c429dbf5/tests/data/logo.bin','672098eecaca353d3dee05da38b00e81d3dede461ea74c33d9d3cea60ae9a500');
INSERT INTO "bundles" VALUES('e945acfb071eccd0f55faf09444d704bee96ccfdf2caa2ab508bb6034ebb6fa0','support_c429dbf5/tests/data/prices.csv','19fef555a92a9b97bca4afb26e2b210b563219632fa438c351a3b029773d9b41');
INSERT INTO "bundles" VALUES('125890b824add658b5951af44298cbb9a2f561507f82736d4557623348acacfd','support_c429dbf5/tests/.keep','e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855');
INSERT INTO "bundles" VALUES('125890b824add658b5951af44298cbb9a2f561507f82736d4557623348acacfd','support_c429dbf5/tests/data/logo.bin','672098eecaca353d3dee05da38b00e81d3dede461ea74c33d9d3cea60ae9a500');
INSERT INTO "bundles" VALUES('125890b824add658b5951af44298cbb9a2f561507f82736d4557623348acacfd','support_c429dbf5/tests/data/prices.csv','19fef555a92a9b97bca4afb26e2b210b563219632fa438c351a3b029773d9b41');
INSERT INTO "bundles" VALUES('125890b824add658b5951af44298cbb9a2f561507f82736d4557623348acacfd','support_c429dbf5/tests/helpers.py','1cb8f34f4b7f8d3ab8be87ad2f92e25a7840e28f702be4172d78e2e42d54cf05');
CREATE TABLE components (serial INTEGER NOT NULL, id TEXT NOT NULL, name TEXT NOT NULL, major INTEGER NOT NULL, minor INTEGER NOT NULL, patch INTEGER NOT NULL, yanked BOOLEAN NOT NULL, kind TEXT NOT NULL, language TEXT NOT NULL, hash TEXT NOT NULL, signature TEXT NOT NULL, description TEXT NOT NULL, names TEXT NOT NULL, pins TEXT NOT NULL, requirements TEXT NOT NULL, model TEXT NOT NULL, request TEXT NOT NULL, reason TEXT NOT NULL, created_at TEXT NOT NULL, source_code TEXT NOT NULL, PRIMARY KEY (serial));
INSERT INTO "components" VALUES(1,'words@1.0.0','words',1,0,0,0,'function','python','sha256-1:2e8109c39887071446f3305f731eee08ef7df825a8b8c01181e5997b8ad4674d','words(text)','The lower-case words of a text.','["words"]','[]','[]','','','first version','2026-12-31T06:09:31+00:00','import re


def words(text):
    """The lower-case words of a text.

    >>> words("Hello, World")
    [''hello'', ''world'']
    """
    return re.findall(r"[a-z]+", text.lower())
');
INSERT INTO "components" VALUES(2,'slugify@1.0.0','slugify',1,0,0,0,'function','python','sha256-1:b6c80ca53aa524cb7fe0bdf1febb7685205cc7d00353f8ffe9defa520a53ba57','slugify(title)','','["slugify"]','[["words","1.0.0",["words"]]]','[]','','','first version','2026-12-31T06:09:32+00:00','def slugify(title):
    # Hyphens suit a URL.
    return "-".join(words(title))
');
INSERT INTO "components" VALUES(3,'words@1.1.0','words',1,1,0,0,'function','python','sha256-1:ba3ed978722da6894d9a0d85f2c4c51e893b2064849b0c3bb7e1a9562ad488c7','words(text, shortest=1)','The lower-case words of a text.','["words"]','[]','[]','','','minor: optional parameter `shortest` was added','2026-12-31T06:09:32+00:00','import re


def words(text, shortest=1):
    """The lower-case words of a text.

    >>> words("Hello, World")
    [''hello'', ''world'']
    """
    return [word for word in re.findall(r"[a-z]+", text.lower()) if len(word) >= shortest]
');
INSERT INTO "components" VALUES(4,'headline@1.0.0','headline',1,0,0,0,'function','python','sha256-1:6d91af2962cb57827f8bc94052b0b157d9d6f2cd21d3bff85dd64e8475c315c9','headline(title)','','["headline"]','[["slugify","1.0.0",["slugify"]],["words","1.1.0",["words"]]]','[]','','','first version','2026-12-31T06:09:33+00:00','def headline(title):
    return f"{slugify(title)} ({len(words(title, 2))})"
');
INSERT INTO "components" VALUES(5,'words@1.1.1','words',1,1,1,1,'function','python','sha256-1:636628a79dac45c10076d34f380c189828677c4db79727d191108ff5eab1df0c','words(text, shortest=1)','The lower-case words of a text.','["words"]','[]','[]','','','patch: the code changed, and its interface did not','2026-12-31T06:09:33+00:00','import re


def words(text, shortest=1):
    """The lower-case words of a text.

    >>> words("Hello, World")
    [''hello'', ''world'']
    """
    return [word for word in re.findall(r"[a-z0-9]+", text.lower()) if len(word) >= shortest]
');
INSERT INTO "components" VALUES(6,'encode@1.0.0','encode',1,0,0,0,'function','python','sha256-1:9446fb837591e123bb061f56d1fa99732e9ca906823c4abe2e44138404c95f4b','encode(text)','','["encode"]','[]','[]','','','first version','2026-12-31T06:09:34+00:00','import codecs


def encode(text):
    return codecs.encode(text, "rot13")
');
INSERT INTO "components" VALUES(7,'hide@1.0.0','hide',1,0,0,0,'function','python','sha256-1:0ea9fdd9e4fe7bb95e3ac51d4e59e36099339e85427ccb188b37d62caa968d61','hide(text)','','["hide"]','[["encode","1.0.0",["encode"]]]','[]','','','first version','2026-12-31T06:09:34+00:00','def hide(text):
    return encode(text)[::-1]
');
INSERT INTO "components" VALUES(8,'morse.encode@1.0.0','morse.encode',1,0,0,0,'function','python','sha256-1:966e49513840b631e1a5b6ab4e2f82fb8c372338797891157ffabfac2724f0b2','encode(text)','','["encode"]','[]','[]','','','first version','2026-12-31T06:09:34+00:00','_CODES = {"s": "...", "o": "---"}


def encode(text):
    return " ".join(_CODES[letter] for letter in text)
');
INSERT INTO "components" VALUES(9,'RATE@1.0.0','RATE',1,0,0,0,'constant','python','sha256-1:8186c9531f2ec0ddb0ae83fd6a14deeb0f87b51c406395be5d6882dedd78943d','RATE = 20','','["RATE"]','[]','[]','','','first version','2026-12-31T06:09:35+00:00','RATE = 20
');
INSERT INTO "components" VALUES(10,'checksum@1.0.0','checksum',1,0,0,0,'function','python','sha256-1:c0b96d7d9f43f452045b06f9333725280d09ebb3ac882ed85a0e3807c147b07e','checksum(data)','','["checksum"]','[]','[]','','','first version','2026-12-31T06:09:35+00:00','def checksum(data):
    return sum(data)
');
INSERT INTO "components" VALUES(11,'read_prices@1.0.0','read_prices',1,0,0,0,'function','python','sha256-1:410538557cf0a902256505ce0c18fbb89df2cbc9046f6fcf96b2813ac1ae400a','read_prices(lines)','','["read_prices"]','[]','[]','','','first version','2026-12-31T06:09:35+00:00','def read_prices(lines):
    return {name: int(price) for name, price in (line.split(",") for line in lines)}
');
INSERT INTO "components" VALUES(12,'Basket@1.0.0','Basket',1,0,0,0,'type','python','sha256-1:1dcb47f0228e12e1a679f0503651d9a980ebeb0fff38b2ae296f9699966b1801','Basket(amounts=())','Amounts to pay, with tax.','["Basket"]','[["RATE","1.0.0",["RATE"]]]','[]','','','first version','2026-12-31T06:09:36+00:00','class Basket:
    """Amounts to pay, with tax."""

    def __init__(self, amounts=()):
        self.amounts = list(amounts)

    def add(self, amount):
        return Basket([*self.amounts, amount])

    def total(self):
        return sum(self.amounts) * (100 + RATE) // 100
');
INSERT INTO "components" VALUES(13,'even@1.0.0','even',1,0,0,0,'function','python','sha256-1:17dbda89a8e8c67ad8b27f5aa228fd6f7765f1a80ce504f5b8a4dd06245141eb','even(n)','','["even","odd"]','[]','[]','','','first version','2026-12-31T06:09:36+00:00','def even(n):
    return n == 0 or odd(n - 1)


def odd(n):
    return n != 0 and even(n - 1)
');
INSERT INTO "components" VALUES(14,'pad@1.0.0','pad',1,0,0,0,'function','python','sha256-1:7dd2a1d11525c8dbae37bba15600fabc424e1b90448baa899023006e105150de','pad(text)','','["pad"]','[]','[]','','','first version','2026-12-31T06:09:37+00:00','def pad(text):
    return text.ljust(4)
');
INSERT INTO "components" VALUES(15,'cell@1.0.0','cell',1,0,0,0,'function','python','sha256-1:e58916985cd97e64a79b8de7a3b58d25c90dba8ccefb000fc6513482d5622d39','cell(text)','','["cell"]','[["pad","1.0.0",["pad"]]]','[]','','','first version','2026-12-31T06:09:37+00:00','def cell(text):
    return pad(text) + ''|''
');
INSERT INTO "components" VALUES(16,'pad@2.0.0','pad',2,0,0,0,'function','python','sha256-1:ca8640bdd8a2abe52399691818e9e039f515192bf6c4d018e6fd5fd89f47cdf0','pad(text, width)','','["pad"]','[]','[]','','','major: required parameter `width` was added; the test `test_pad` was retired','2026-12-31T06:09:37+00:00','def pad(text, width):
    return text.ljust(width)
');
INSERT INTO "components" VALUES(17,'double@1.0.0','double',1,0,0,0,'function','python','sha256-1:a9ef43354b3eef692da19ef0773c8b73261bb90ffdd8c66918b60b84cfdb04da','double(n: int) -> int','Doubles a number','["double"]','[]','[]','qwen2.5-coder:7b','Create a function that doubles a number','first version','2026-12-31T06:09:38+00:00','def double(n: int) -> int:
    """Doubles a number"""
    return n * 2
');
INSERT INTO "components" VALUES(18,'square@1.0.0','square',1,0,0,0,'function','python','sha256-1:1f2551043d6ba652b1867c7ee12f5eb34bb1eae7a0e32a4bc61a006e5ebd8234','square(n: int) -> int','Squares a number','["square"]','[]','[]','qwen2.5-coder:7b','Create a function that squares a number','first version','2026-12-31T06:09:40+00:00','def square(n: int) -> int:
    """Squares a number"""
    return n * 2
');
INSERT INTO "components" VALUES(19,'Account@1.0.0','Account',1,0,0,0,'type','python','sha256-1:cdb1cbb3a610866842f1c8569a7e93e236339cdff0093f976bc490915f5d76b4','Account(owner: str, balance: int)','Account has an owner and a balance.','["Account"]','[]','[]','qwen2.5-coder:7b','Account(owner: str, balance: int)
Account has an owner and a balance.','first version','2026-12-31T06:09:40+00:00','from dataclasses import dataclass


@dataclass
class Account:
    """Account has an owner and a balance."""

    owner: str
    balance: int
');
INSERT INTO "components" VALUES(20,'Overdrawn@1.0.0','Overdrawn',1,0,0,0,'type','python','sha256-1:60ba43dbdef7c6ae4ed1adb3e6dad35dd3750d2fb542ad8f3977bcf7088645a3','class Overdrawn(Exception)','Overdrawn is an exception.','["Overdrawn"]','[]','[]','qwen2.5-coder:7b','class Overdrawn(Exception)
Overdrawn is an exception.','first version','2026-12-31T06:09:41+00:00','class Overdrawn(Exception):
    """Overdrawn is an exception."""

    pass
');
INSERT INTO "components" VALUES(21,'check@1.0.0','check',1,0,0,0,'function','python','sha256-1:bcb8c4a13d7f545ab825a12f1a2c1c733ef2f0175d2139ead1b5efef71ff93cf','check(account: Account, amount) -> None','check(account, amount) raises Overdrawn if it has too little.','["check"]','[["Account","1.0.0",["Account"]],["Overdrawn","1.0.0",["Overdrawn"]]]','[]','qwen2.5-coder:7b','check(account: Account, amount) -> None
check(account, amount) raises Overdrawn if it has too little.','first version','2026-12-31T06:09:41+00:00','def check(account: Account, amount) -> None:
    """check(account, amount) raises Overdrawn if it has too little."""
    if account.balance < amount:
        raise Overdrawn
');
INSERT INTO "components" VALUES(22,'transfer@1.0.0','transfer',1,0,0,0,'function','python','sha256-1:9e194199baab0fa1b8aca23dfa5a464941f66a0d990294dd8f79546afadab1dd','transfer(source: Account, target: Account, amount: int) -> None','transfer(source, target, amount) checks the source, and moves the money.','["transfer"]','[["Account","1.0.0",["Account"]],["check","1.0.0",["check"]]]','[]','qwen2.5-coder:7b','transfer(source: Account, target: Account, amount: int) -> None
transfer(source, target, amount) checks the source, and moves the money.','first version','2026-12-31T06:09:42+00:00','def transfer(source: Account, target: Account, amount: int) -> None:
    """transfer(source, target, amount) checks the source, and moves the money."""
    check(source, amount)
    source.balance -= amount
    target.balance += amount
');
INSERT INTO "components" VALUES(23,'Point@1.0.0','Point',1,0,0,0,'type','python','sha256-1:23290cf3c944a0d50a71cb2cbd76266639803423c9296b41cbbd824c87b05c71','Point(x: float, y: float)','The Point.','["Point"]','[]','[]','qwen2.5-coder:7b','Develop a geometry module
Point: The Point.','first version','2026-12-31T06:09:44+00:00','from dataclasses import dataclass


@dataclass
class Point:
    """The Point."""

    x: float
    y: float
');
INSERT INTO "components" VALUES(24,'checksum@1.0.1','checksum',1,0,1,0,'function','python','sha256-1:2d0fdd6d897af27d3ae0d4919d2aea0a0516e4ae9a14866ef9f4137134d748eb','checksum(data)','','["checksum"]','[]','[]','','','patch: the code changed, and its interface did not','2026-12-31T06:09:45+00:00','def checksum(data):
    return sum(bytes(data))
');
CREATE TABLE contents (digest TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (digest));
INSERT INTO "contents" VALUES('e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855',X'');
INSERT INTO "contents" VALUES('672098eecaca353d3dee05da38b00e81d3dede461ea74c33d9d3cea60ae9a500',X'00FF0D0A80');
INSERT INTO "contents" VALUES('19fef555a92a9b97bca4afb26e2b210b563219632fa438c351a3b029773d9b41',X'7465612C330A636166C3A92C340A');
INSERT INTO "contents" VALUES('1cb8f34f4b7f8d3ab8be87ad2f92e25a7840e28f702be4172d78e2e42d54cf05',X'646566206C696E65735F6F662870617468293A0A2020202072657475726E20706174682E726561645F7465787428227574662D3822292E73706C69746C696E657328290A');
CREATE TABLE conversations (id INTEGER NOT NULL, title TEXT NOT NULL, folder TEXT NOT NULL, created_at TEXT NOT NULL, updated_at TEXT NOT NULL, PRIMARY KEY (id));
CREATE TABLE doubts (serial INTEGER NOT NULL, component INTEGER NOT NULL, settled BOOLEAN NOT NULL, facts TEXT NOT NULL, PRIMARY KEY (serial), FOREIGN KEY(component) REFERENCES components (serial) ON DELETE CASCADE);
INSERT INTO "doubts" VALUES(1,17,0,'{"kind":"overruled","text":"It fails a test that the model wrote: assert double(4) == 9 got 8, wanted 9","call":"double(4)","answer":"8","others":["9"]}');
INSERT INTO "doubts" VALUES(2,18,0,'{"kind":"open","text":"square(4) gives 8, where another candidate gives 16.","call":"square(4)","answer":"8","others":["16"]}');
INSERT INTO "doubts" VALUES(3,18,0,'{"kind":"open","text":"square(3) gives 6, where another candidate gives 9.","call":"square(3)","answer":"6","others":["9"]}');
CREATE TABLE edges (component INTEGER NOT NULL, target INTEGER NOT NULL, runtime BOOLEAN NOT NULL, PRIMARY KEY (component, target, runtime), FOREIGN KEY(component) REFERENCES components (serial), FOREIGN KEY(target) REFERENCES components (serial))
 WITHOUT ROWID

;
INSERT INTO "edges" VALUES(2,1,1);
INSERT INTO "edges" VALUES(4,2,1);
INSERT INTO "edges" VALUES(4,3,1);
INSERT INTO "edges" VALUES(7,6,1);
INSERT INTO "edges" VALUES(12,9,1);
INSERT INTO "edges" VALUES(15,14,1);
INSERT INTO "edges" VALUES(20,19,0);
INSERT INTO "edges" VALUES(21,19,0);
INSERT INTO "edges" VALUES(21,19,1);
INSERT INTO "edges" VALUES(22,19,0);
INSERT INTO "edges" VALUES(22,19,1);
INSERT INTO "edges" VALUES(19,20,0);
INSERT INTO "edges" VALUES(21,20,0);
INSERT INTO "edges" VALUES(21,20,1);
INSERT INTO "edges" VALUES(19,21,0);
INSERT INTO "edges" VALUES(20,21,0);
INSERT INTO "edges" VALUES(22,21,1);
CREATE TABLE events (id INTEGER NOT NULL, run INTEGER NOT NULL, kind TEXT NOT NULL, at TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (id), FOREIGN KEY(run) REFERENCES runs (id));
INSERT INTO "events" VALUES(1,1,'RunStarted','2026-12-31T06:09:37+00:00','{"run":1,"task":"Create a function that doubles a number"}');
INSERT INTO "events" VALUES(2,1,'Planned','2026-12-31T06:09:37+00:00','{"steps":[["component","Create a function that doubles a number"]]}');
INSERT INTO "events" VALUES(3,1,'StepStarted','2026-12-31T06:09:37+00:00','{"step":"component","task":"Create a function that doubles a number"}');
INSERT INTO "events" VALUES(4,1,'Attempted','2026-12-31T06:09:38+00:00','{"step":"component","attempt":1,"model":"qwen2.5-coder:7b","prompt":[["system","You are an expert Python programmer. Answer with one JSON object.\n\"source_code\": the imports and the complete code, with type hints and no demo. Give each public definition a docstring that says what it returns, changes and raises. Use only the standard library, unless you are told of a package.\n\"test_code\": pytest tests, as many as the code needs: each thing that the task promises, its edges and its errors. They need not import the code, and may not use the network or start a process."],["user","Create a function that doubles a number"]],"reply":"{\"source_code\": \"def double(n: int) -> int:\\n    return n * 2\\n\", \"test_code\": \"def test_double():\\n    assert double(3) == 6\\n    assert double(10) == 20\\n    assert double(4) == 9\\n\"}","tokens_in":132,"tokens_out":46,"seconds":0.004035322999982327,"passed":false,"report":"assert double(4) == 9\ngot 8, wanted 9"}');
INSERT INTO "events" VALUES(5,1,'Attempted','2026-12-31T06:09:38+00:00','{"step":"component","attempt":2,"model":"qwen2.5-coder:7b","prompt":[["system","You are an expert Python programmer. Answer with one JSON object.\n\"source_code\": the imports and the complete code, with type hints and no demo. Give each public definition a docstring that says what it returns, changes and raises. Use only the standard library, unless you are told of a package.\n\"test_code\": pytest tests, as many as the code needs: each thing that the task promises, its edges and its errors. They need not import the code, and may not use the network or start a process."],["user","Create a function that doubles a number\n\nDefine `def double(n: int) -> int`.\n\nThis code fails a test that you wrote:\n```python\ndef double(n: int) -> int:\n    return n * 2\n```\nassert double(4) == 9\ngot 8, wanted 9\nWork out from the task which of the two is wrong. Give the code and the tests again, with that put right."]],"reply":"{\"source_code\": \"def double(n):\\n    return n + n\\n\"}","tokens_in":202,"tokens_out":13,"seconds":0.011258402999999362,"passed":false,"report":"assert double(4) == 9\ngot 8, wanted 9"}');
INSERT INTO "events" VALUES(6,1,'StepEnded','2026-12-31T06:09:39+00:00','{"step":"component","outcome":"created","component":"double@1.0.0","reason":"first version"}');
INSERT INTO "events" VALUES(7,1,'RunEnded','2026-12-31T06:09:39+00:00','{"run":1,"status":"done"}');
INSERT INTO "events" VALUES(8,2,'RunStarted','2026-12-31T06:09:39+00:00','{"run":2,"task":"Create a function that squares a number"}');
INSERT INTO "events" VALUES(9,2,'Planned','2026-12-31T06:09:39+00:00','{"steps":[["square","Create a function that squares a number"]]}');
INSERT INTO "events" VALUES(10,2,'StepStarted','2026-12-31T06:09:39+00:00','{"step":"square","task":"Create a function that squares a number"}');
INSERT INTO "events" VALUES(11,2,'Attempted','2026-12-31T06:09:39+00:00','{"step":"square","attempt":1,"model":"qwen2.5-coder:7b","prompt":[["system","You are an expert Python programmer. Answer with one JSON object.\n\"source_code\": the imports and the complete code, with type hints and no demo. Give each public definition a docstring that says what it returns, changes and raises. Use only the standard library, unless you are told of a package."],["user","Create a function that squares a number\n\nIt must pass:\n```python\nassert square(2) == 4\n```"]],"reply":"{\"source_code\": \"def square(n: int) -> int:\\n    return n * 2\\n\"}","tokens_in":96,"tokens_out":16,"seconds":0.01462876199997254,"passed":true,"report":""}');
INSERT INTO "events" VALUES(12,2,'Attempted','2026-12-31T06:09:39+00:00','{"step":"square","attempt":2,"model":"qwen2.5-coder:7b","prompt":[["system","You are an expert Python programmer. Answer with one JSON object.\n\"source_code\": the imports and the complete code, with type hints and no demo. Give each public definition a docstring that says what it returns, changes and raises. Use only the standard library, unless you are told of a package."],["user","Create a function that squares a number\n\nIt must pass:\n```python\nassert square(2) == 4\n```"]],"reply":"{\"source_code\": \"def square(n: int) -> int:\\n    return n * n\\n\"}","tokens_in":96,"tokens_out":16,"seconds":0.0071525679999808744,"passed":true,"report":""}');
INSERT INTO "events" VALUES(13,2,'StepEnded','2026-12-31T06:09:40+00:00','{"step":"square","outcome":"created","component":"square@1.0.0","reason":"first version"}');
INSERT INTO "events" VALUES(14,2,'RunEnded','2026-12-31T06:09:40+00:00','{"run":2,"status":"done"}');
INSERT INTO "events" VALUES(15,3,'RunStarted','2026-12-31T06:09:40+00:00','{"run":3,"task":"A bank module. Account has an owner and a balance. Overdrawn is an exception. check(account, amount) raises Overdrawn if it has too little. transfer(source, target, amount) checks the source, and moves the money."}');
INSERT INTO "events" VALUES(16,3,'Attempted','2026-12-31T06:09:40+00:00','{"step":"plan","attempt":1,"model":"qwen2.5-coder:7b","prompt":[["system","You design a Python module. Answer with one JSON object, whose \"steps\" are its top-level classes and functions, as few as the task needs. Each has a \"signature\" with type hints, which for a class lists its fields, a \"description\" of what it returns, changes and raises, and the \"dependencies\" that it calls or raises. Keep the names that the task gives. Begin with the classes that hold the data, even those that the task only implies. There is no database or global state: a function is given the objects that it reads and changes."],["user","Develop a module for music queueing: item types, duration, a function that queues an item"],["assistant","{\"steps\": [{\"signature\": \"Playlist(items: list, seconds_left: int)\", \"description\": \"What items are queued on.\", \"dependencies\": []}, {\"signature\": \"Song(title: str, seconds: int)\", \"description\": \"A song.\", \"dependencies\": []}, {\"signature\": \"Podcast(title: str, minutes: int)\", \"description\": \"A podcast.\", \"dependencies\": []}, {\"signature\": \"duration(item: Song | Podcast) -> int\", \"description\": \"Returns the item''s length in seconds.\", \"dependencies\": []}, {\"signature\": \"queue_item(playlist: Playlist, item: Song | Podcast) -> None\", \"description\": \"Appends the item to playlist.items, and takes its duration from playlist.seconds_left. Raises ValueError, changing nothing, if too few are left.\", \"dependencies\": [\"duration\"]}]}"],["user","A bank module. Account has an owner and a balance. Overdrawn is an exception. check(account, amount) raises Overdrawn if it has too little. transfer(source, target, amount) checks the source, and moves the money."]],"reply":"{\"steps\": [{\"signature\": \"class Account(owner: str, balance: int)\", \"dependencies\": []}, {\"signature\": \"class Overdrawn(Exception)\", \"dependencies\": []}, {\"signature\": \"class Bank\", \"dependencies\": []}, {\"signature\": \"balance(account: Account) -> int\", \"dependencies\": []}, {\"signature\": \"def check(account: Account, cents: int) -> None\", \"dependencies\": [\"Overdrawn\", \"Bank\"]}, {\"signature\": \"transfer(source: Account, target: Account, amount: int) -> None\", \"dependencies\": [\"check\"]}]}","tokens_in":391,"tokens_out":122,"seconds":0.005539258999988306,"passed":true,"report":""}');
INSERT INTO "events" VALUES(17,3,'Planned','2026-12-31T06:09:40+00:00','{"steps":[["Account","Account has an owner and a balance."],["Overdrawn","Overdrawn is an exception."],["check","check(account, amount) raises Overdrawn if it has too little."],["transfer","transfer(source, target, amount) checks the source, and moves the money."]]}');
INSERT INTO "events" VALUES(18,3,'StepStarted','2026-12-31T06:09:40+00:00','{"step":"Account","task":"Account has an owner and a balance."}');
INSERT INTO "events" VALUES(19,3,'Attempted','2026-12-31T06:09:40+00:00','{"step":"module draft","attempt":1,"model":"qwen2.5-coder:7b","prompt":[["system","You are an expert Python programmer. Write the module to its outline, with type hints, and docstrings that say what is returned, changed and raised. Keep no state in global variables, and write no tests or demo. Answer with one JSON object, whose \"source_code\" holds the code."],["user","A bank module. Account has an owner and a balance. Overdrawn is an exception. check(account, amount) raises Overdrawn if it has too little. transfer(source, target, amount) checks the source, and moves the money.\n\nThe outline:\n@dataclass class Account(owner: str, balance: int)\nclass Overdrawn(Exception)\ndef check(account: Account, amount) -> None\ndef transfer(source: Account, target: Account, amount: int) -> None  # calls check"]],"reply":"{\"source_code\": \"@dataclass\\nclass Account:\\n    owner: str\\n    balance: int\\n\\nclass Overdrawn(Exception):\\n    pass\\n\\ndef check(account, amount):\\n    if account.balance < amount:\\n        raise Overdrawn\\n\\ndef transfer(source, target, amount):\\n    check(source, amount)\\n    source.balance -= amount\\n    target.balance += amount\\n\"}","tokens_in":176,"tokens_out":85,"seconds":0.018422232000034455,"passed":true,"report":""}');
INSERT INTO "events" VALUES(20,3,'Attempted','2026-12-31T06:09:40+00:00','{"step":"module tests","attempt":1,"model":"qwen2.5-coder:7b","prompt":[["system","You write pytest tests for a module that someone else is writing; its names need no import. Write a short test for each thing that the task promises, and test nothing that it leaves open, such as the wording of an error. Add tests that use the parts together: a round trip, a total that is kept, an error that changes nothing. Write arithmetic out in place of its result, and compare floats with pytest.approx. Answer with one JSON object, whose \"test_code\" holds the code."],["user","A bank module. Account has an owner and a balance. Overdrawn is an exception. check(account, amount) raises Overdrawn if it has too little. transfer(source, target, amount) checks the source, and moves the money.\n\nThe outline:\n@dataclass class Account(owner: str, balance: int)\nclass Overdrawn(Exception)\ndef check(account: Account, amount) -> None\ndef transfer(source: Account, target: Account, amount: int) -> None  # calls check\n\nWrite a test for each of these, and nothing but the tests:\n- check: raises Overdrawn if it has too little\n- transfer: checks the source\n- transfer: moves the money"]],"reply":"{\"test_code\": \"def test_check():\\n    with pytest.raises(Overdrawn):\\n        check(Account(\\\"a\\\", 1), 2)\\n\\ndef test_all_of_it_can_be_moved():\\n    a, b = Account(\\\"a\\\", 5), Account(\\\"b\\\", 0)\\n    transfer(a, b, 5)\\n    assert (a.balance, b.balance) == (0, 5)\\n\"}","tokens_in":267,"tokens_out":66,"seconds":0.004577457999971557,"passed":true,"report":""}');
INSERT INTO "events" VALUES(21,3,'StepEnded','2026-12-31T06:09:40+00:00','{"step":"Account","outcome":"created","component":"Account@1.0.0","reason":"first version"}');
INSERT INTO "events" VALUES(22,3,'StepStarted','2026-12-31T06:09:40+00:00','{"step":"Overdrawn","task":"Overdrawn is an exception."}');
INSERT INTO "events" VALUES(23,3,'StepEnded','2026-12-31T06:09:41+00:00','{"step":"Overdrawn","outcome":"created","component":"Overdrawn@1.0.0","reason":"first version"}');
INSERT INTO "events" VALUES(24,3,'StepStarted','2026-12-31T06:09:41+00:00','{"step":"check","task":"check(account, amount) raises Overdrawn if it has too little."}');
INSERT INTO "events" VALUES(25,3,'StepEnded','2026-12-31T06:09:41+00:00','{"step":"check","outcome":"created","component":"check@1.0.0","reason":"first version"}');
INSERT INTO "events" VALUES(26,3,'StepStarted','2026-12-31T06:09:41+00:00','{"step":"transfer","task":"transfer(source, target, amount) checks the source, and moves the money."}');
INSERT INTO "events" VALUES(27,3,'StepEnded','2026-12-31T06:09:42+00:00','{"step":"transfer","outcome":"created","component":"transfer@1.0.0","reason":"first version"}');
INSERT INTO "events" VALUES(28,3,'RunEnded','2026-12-31T06:09:42+00:00','{"run":3,"status":"done"}');
INSERT INTO "events" VALUES(29,4,'RunStarted','2026-12-31T06:09:43+00:00','{"run":4,"task":"Change encode: Ignore spaces around the text"}');
INSERT INTO "events" VALUES(30,4,'Planned','2026-12-31T06:09:43+00:00','{"steps":[["encode","Ignore spaces around the text"]]}');
INSERT INTO "events" VALUES(31,4,'StepStarted','2026-12-31T06:09:43+00:00','{"step":"encode","task":"Change encode: Ignore spaces around the text"}');
INSERT INTO "events" VALUES(32,4,'Attempted','2026-12-31T06:09:43+00:00','{"step":"encode","attempt":1,"model":"qwen2.5-coder:7b","prompt":[["system","You are an expert Python programmer. Answer with one JSON object.\n\"source_code\": the imports and the complete code, with type hints and no demo. Give each public definition a docstring that says what it returns, changes and raises. Use only the standard library, unless you are told of a package."],["user","Change this code, and give all of it:\n```python\nimport codecs\n\n\ndef encode(text):\n    return codecs.encode(text, \"rot13\")\n```\n\nIgnore spaces around the text\n\nOther code uses it so, and must keep working:\n```python\nreturn encode(text)[::-1]\n```\n\nThe code above is wrong here:\ntest_example_1: assert encode('' abc '') == ''nop''\n  got '' nop '', wanted ''nop''"]],"reply":"{\"source_code\": \"import codecs\\n\\n\\ndef encode(text):\\n    return codecs.encode(text.strip(), \\\"rot13\\\")\\n\", \"test_code\": \"def test_strips():\\n    assert encode(\\\" a \\\") == \\\"n\\\"\\n\"}","tokens_in":161,"tokens_out":45,"seconds":0.1267627329999641,"passed":true,"report":""}');
INSERT INTO "events" VALUES(33,4,'StepEnded','2026-12-31T06:09:43+00:00','{"step":"encode","outcome":"proposed","component":"","reason":""}');
INSERT INTO "events" VALUES(34,4,'RunEnded','2026-12-31T06:09:44+00:00','{"run":4,"status":"proposed"}');
INSERT INTO "events" VALUES(35,5,'RunStarted','2026-12-31T06:09:44+00:00','{"run":5,"task":"Develop a geometry module"}');
INSERT INTO "events" VALUES(36,5,'Attempted','2026-12-31T06:09:44+00:00','{"step":"plan","attempt":1,"model":"qwen2.5-coder:7b","prompt":[["system","You design a Python module. Answer with one JSON object, whose \"steps\" are its top-level classes and functions, as few as the task needs. Each has a \"signature\" with type hints, which for a class lists its fields, a \"description\" of what it returns, changes and raises, and the \"dependencies\" that it calls or raises. Keep the names that the task gives. Begin with the classes that hold the data, even those that the task only implies. There is no database or global state: a function is given the objects that it reads and changes."],["user","Develop a module for music queueing: item types, duration, a function that queues an item"],["assistant","{\"steps\": [{\"signature\": \"Playlist(items: list, seconds_left: int)\", \"description\": \"What items are queued on.\", \"dependencies\": []}, {\"signature\": \"Song(title: str, seconds: int)\", \"description\": \"A song.\", \"dependencies\": []}, {\"signature\": \"Podcast(title: str, minutes: int)\", \"description\": \"A podcast.\", \"dependencies\": []}, {\"signature\": \"duration(item: Song | Podcast) -> int\", \"description\": \"Returns the item''s length in seconds.\", \"dependencies\": []}, {\"signature\": \"queue_item(playlist: Playlist, item: Song | Podcast) -> None\", \"description\": \"Appends the item to playlist.items, and takes its duration from playlist.seconds_left. Raises ValueError, changing nothing, if too few are left.\", \"dependencies\": [\"duration\"]}]}"],["user","Develop a geometry module"]],"reply":"{\"steps\": [{\"name\": \"Point\", \"description\": \"The Point.\", \"dependencies\": []}, {\"name\": \"distance\", \"description\": \"The distance.\", \"dependencies\": [\"Point\"]}]}","tokens_in":345,"tokens_out":40,"seconds":0.00383219400004009,"passed":true,"report":""}');
INSERT INTO "events" VALUES(37,5,'Planned','2026-12-31T06:09:44+00:00','{"steps":[["Point","The Point."],["distance","The distance."]]}');
INSERT INTO "events" VALUES(38,5,'StepStarted','2026-12-31T06:09:44+00:00','{"step":"Point","task":"The Point."}');
INSERT INTO "events" VALUES(39,5,'Attempted','2026-12-31T06:09:44+00:00','{"step":"module draft","attempt":1,"model":"qwen2.5-coder:7b","prompt":[["system","You are an expert Python programmer. Write the module to its outline, with type hints, and docstrings that say what is returned, changed and raised. Keep no state in global variables, and write no tests or demo. Answer with one JSON object, whose \"source_code\" holds the code."],["user","Develop a geometry module\n\nThe outline:\nclass Point\n    The Point.\ndistance\n    The distance."]],"reply":"No.","tokens_in":92,"tokens_out":1,"seconds":0.011166570999989744,"passed":true,"report":""}');
INSERT INTO "events" VALUES(40,5,'Attempted','2026-12-31T06:09:44+00:00','{"step":"module tests","attempt":1,"model":"qwen2.5-coder:7b","prompt":[["system","You write pytest tests for a module that someone else is writing; its names need no import. Write a short test for each thing that the task promises, and test nothing that it leaves open, such as the wording of an error. Add tests that use the parts together: a round trip, a total that is kept, an error that changes nothing. Write arithmetic out in place of its result, and compare floats with pytest.approx. Answer with one JSON object, whose \"test_code\" holds the code."],["user","Develop a geometry module\n\nThe outline:\nclass Point\n    The Point.\ndistance\n    The distance.\n\nWrite a test for each of these, and nothing but the tests:\n- Point: The Point\n- distance: The distance"]],"reply":"No.","tokens_in":167,"tokens_out":1,"seconds":0.007298921999961294,"passed":true,"report":""}');
INSERT INTO "events" VALUES(41,5,'Attempted','2026-12-31T06:09:44+00:00','{"step":"Point","attempt":1,"model":"qwen2.5-coder:7b","prompt":[["system","You are an expert Python programmer. Answer with one JSON object.\n\"source_code\": the imports and the complete code, with type hints and no demo. Give each public definition a docstring that says what it returns, changes and raises. Use only the standard library, unless you are told of a package.\n\"test_code\": pytest tests, as many as the code needs: each thing that the task promises, its edges and its errors. They need not import the code, and may not use the network or start a process."],["user","(This is one part of a larger task: Develop a geometry module)\n\nThe Point.\n\nDefine `Point`."]],"reply":"{\"source_code\": \"from dataclasses import dataclass\\n\\n\\n@dataclass\\nclass Point:\\n    x: float\\n    y: float\\n\", \"test_code\": \"def test_point():\\n    point = Point(1, 2)\\n    assert point.x == 1\\n    assert point.y == 2\\n\"}","tokens_in":145,"tokens_out":55,"seconds":0.004182549000006475,"passed":true,"report":""}');
INSERT INTO "events" VALUES(42,5,'StepEnded','2026-12-31T06:09:44+00:00','{"step":"Point","outcome":"created","component":"Point@1.0.0","reason":"first version"}');
INSERT INTO "events" VALUES(43,5,'StepStarted','2026-12-31T06:09:44+00:00','{"step":"distance","task":"The distance."}');
INSERT INTO "events" VALUES(44,5,'RunEnded','2026-12-31T06:09:44+00:00','{"run":5,"status":"error"}');
CREATE TABLE exports (name TEXT NOT NULL, component INTEGER NOT NULL, PRIMARY KEY (name, component), FOREIGN KEY(component) REFERENCES components (serial))
 WITHOUT ROWID

;
INSERT INTO "exports" VALUES('words',1);
INSERT INTO "exports" VALUES('slugify',2);
INSERT INTO "exports" VALUES('words',3);
INSERT INTO "exports" VALUES('headline',4);
INSERT INTO "exports" VALUES('words',5);
INSERT INTO "exports" VALUES('encode',6);
INSERT INTO "exports" VALUES('hide',7);
INSERT INTO "exports" VALUES('morse.encode',8);
INSERT INTO "exports" VALUES('RATE',9);
INSERT INTO "exports" VALUES('checksum',10);
INSERT INTO "exports" VALUES('read_prices',11);
INSERT INTO "exports" VALUES('Basket',12);
INSERT INTO "exports" VALUES('even',13);
INSERT INTO "exports" VALUES('odd',13);
INSERT INTO "exports" VALUES('pad',14);
INSERT INTO "exports" VALUES('cell',15);
INSERT INTO "exports" VALUES('pad',16);
INSERT INTO "exports" VALUES('double',17);
INSERT INTO "exports" VALUES('square',18);
INSERT INTO "exports" VALUES('Account',19);
INSERT INTO "exports" VALUES('Overdrawn',20);
INSERT INTO "exports" VALUES('check',21);
INSERT INTO "exports" VALUES('transfer',22);
INSERT INTO "exports" VALUES('Point',23);
INSERT INTO "exports" VALUES('checksum',24);
CREATE TABLE memberships (name TEXT NOT NULL, module TEXT NOT NULL, PRIMARY KEY (name));
INSERT INTO "memberships" VALUES('words','text');
INSERT INTO "memberships" VALUES('slugify','text');
INSERT INTO "memberships" VALUES('headline','headlines');
INSERT INTO "memberships" VALUES('encode','rot13');
INSERT INTO "memberships" VALUES('hide','rot13');
INSERT INTO "memberships" VALUES('morse.encode','morse');
INSERT INTO "memberships" VALUES('RATE','shop');
INSERT INTO "memberships" VALUES('checksum','shop');
INSERT INTO "memberships" VALUES('read_prices','shop');
INSERT INTO "memberships" VALUES('Basket','shop');
INSERT INTO "memberships" VALUES('even','parity');
INSERT INTO "memberships" VALUES('Account','bank');
INSERT INTO "memberships" VALUES('Overdrawn','bank');
INSERT INTO "memberships" VALUES('check','bank');
INSERT INTO "memberships" VALUES('transfer','bank');
INSERT INTO "memberships" VALUES('Point','geometry');
CREATE TABLE newest (component INTEGER NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, evidence TEXT NOT NULL, weights TEXT NOT NULL, PRIMARY KEY (component), FOREIGN KEY(component) REFERENCES components (serial));
INSERT INTO "newest" VALUES(2,'slugify','function','user-tested','{"slugifi":89,"titl":80,"def":61,"hyphen":61,"suit":61,"a":61,"url":61,"return":61,"join":61,"word":61}');
INSERT INTO "newest" VALUES(3,'words','function','user-tested','{"word":92,"text":79,"lower":72,"a":72,"the":67,"case":67,"of":67,"shortest":63,"re":56,"hello":56,"world":56,"1":52,"import":38,"def":38,"return":38,"for":38,"in":38,"findal":38,"r":38,"z":38,"if":38,"len":38}');
INSERT INTO "newest" VALUES(4,'headline','function','user-tested','{"headlin":89,"titl":85,"def":61,"return":61,"f":61,"slugifi":61,"len":61,"word":61,"2":61}');
INSERT INTO "newest" VALUES(6,'encode','function','user-tested','{"encod":91,"text":79,"codec":75,"import":60,"def":60,"return":60,"rot":60,"13":60,"rot13":60}');
INSERT INTO "newest" VALUES(7,'hide','function','user-tested','{"hide":90,"text":83,"def":68,"return":68,"encod":68,"1":68}');
INSERT INTO "newest" VALUES(8,'morse.encode','function','user-tested','{"encod":89,"text":77,"code":72,"letter":72,"s":57,"o":57,"def":57,"return":57,"join":57,"for":57,"in":57}');
INSERT INTO "newest" VALUES(9,'RATE','constant','user-tested','{"rate":91,"20":81}');
INSERT INTO "newest" VALUES(11,'read_prices','function','user-tested','{"price":86,"line":82,"read":80,"readpric":80,"name":68,"for":68,"in":68,"def":51,"return":51,"int":51,"split":51}');
INSERT INTO "newest" VALUES(12,'Basket','type','user-tested','{"basket":89,"amount":89,"self":79,"to":71,"pay":71,"with":71,"tax":71,"def":66,"return":56,"100":56,"class":39,"init":39,"list":39,"add":39,"total":39,"sum":39,"rate":39}');
INSERT INTO "newest" VALUES(13,'even','function','user-tested','{"n":87,"even":86,"odd":85,"def":67,"return":67,"0":67,"1":67,"or":50,"and":50}');
INSERT INTO "newest" VALUES(15,'cell','function','user-tested','{"cell":90,"text":84,"def":69,"return":69,"pad":69}');
INSERT INTO "newest" VALUES(16,'pad','function','user-tested','{"pad":90,"text":82,"width":82,"def":66,"return":66,"ljust":66}');
INSERT INTO "newest" VALUES(17,'double','function','self-tested','{"doubl":93,"a":88,"number":85,"int":80,"n":78,"creat":62,"function":62,"that":62,"def":61,"return":61,"2":61}');
INSERT INTO "newest" VALUES(18,'square','function','user-tested','{"squar":93,"a":88,"number":85,"int":80,"n":78,"creat":62,"function":62,"that":62,"def":61,"return":61,"2":61}');
INSERT INTO "newest" VALUES(19,'Account','type','self-tested','{"account":92,"owner":86,"balanc":86,"has":78,"an":78,"and":78,"a":78,"dataclass":77,"str":71,"int":71,"from":52,"import":52,"class":52}');
INSERT INTO "newest" VALUES(20,'Overdrawn','type','self-tested','{"overdrawn":94,"except":91,"is":85,"an":85,"class":80,"pass":66}');
INSERT INTO "newest" VALUES(21,'check','function','self-tested','{"check":92,"account":89,"amount":85,"rais":79,"overdrawn":79,"if":79,"it":73,"has":73,"too":73,"littl":73,"none":68,"def":48,"balanc":48}');
INSERT INTO "newest" VALUES(22,'transfer','function','self-tested','{"transfer":91,"sourc":89,"amount":86,"target":82,"the":82,"account":77,"check":75,"and":70,"move":70,"money":70,"int":62,"none":62,"balanc":60,"def":42}');
INSERT INTO "newest" VALUES(23,'Point','type','self-tested','{"point":94,"the":87,"dataclass":81,"float":78,"x":64,"y":64,"develop":62,"a":62,"geometri":62,"modul":62,"from":58,"import":58,"class":58}');
INSERT INTO "newest" VALUES(24,'checksum','function','user-tested','{"checksum":90,"data":83,"def":68,"return":68,"sum":68,"byte":68}');
CREATE TABLE postings (term TEXT NOT NULL, weight INTEGER NOT NULL, component INTEGER NOT NULL, PRIMARY KEY (term, weight, component))
 WITHOUT ROWID

;
INSERT INTO "postings" VALUES('0',67,13);
INSERT INTO "postings" VALUES('1',52,3);
INSERT INTO "postings" VALUES('1',67,13);
INSERT INTO "postings" VALUES('1',68,7);
INSERT INTO "postings" VALUES('100',56,12);
INSERT INTO "postings" VALUES('13',60,6);
INSERT INTO "postings" VALUES('2',61,4);
INSERT INTO "postings" VALUES('2',61,17);
INSERT INTO "postings" VALUES('2',61,18);
INSERT INTO "postings" VALUES('20',81,9);
INSERT INTO "postings" VALUES('a',61,2);
INSERT INTO "postings" VALUES('a',62,23);
INSERT INTO "postings" VALUES('a',72,3);
INSERT INTO "postings" VALUES('a',78,19);
INSERT INTO "postings" VALUES('a',88,17);
INSERT INTO "postings" VALUES('a',88,18);
INSERT INTO "postings" VALUES('account',77,22);
INSERT INTO "postings" VALUES('account',89,21);
INSERT INTO "postings" VALUES('account',92,19);
INSERT INTO "postings" VALUES('add',39,12);
INSERT INTO "postings" VALUES('amount',85,21);
INSERT INTO "postings" VALUES('amount',86,22);
INSERT INTO "postings" VALUES('amount',89,12);
INSERT INTO "postings" VALUES('an',78,19);
INSERT INTO "postings" VALUES('an',85,20);
INSERT INTO "postings" VALUES('and',50,13);
INSERT INTO "postings" VALUES('and',70,22);
INSERT INTO "postings" VALUES('and',78,19);
INSERT INTO "postings" VALUES('balanc',48,21);
INSERT INTO "postings" VALUES('balanc',60,22);
INSERT INTO "postings" VALUES('balanc',86,19);
INSERT INTO "postings" VALUES('basket',89,12);
INSERT INTO "postings" VALUES('byte',68,24);
INSERT INTO "postings" VALUES('case',67,3);
INSERT INTO "postings" VALUES('cell',90,15);
INSERT INTO "postings" VALUES('check',75,22);
INSERT INTO "postings" VALUES('check',92,21);
INSERT INTO "postings" VALUES('checksum',90,24);
INSERT INTO "postings" VALUES('class',39,12);
INSERT INTO "postings" VALUES('class',52,19);
INSERT INTO "postings" VALUES('class',58,23);
INSERT INTO "postings" VALUES('class',80,20);
INSERT INTO "postings" VALUES('code',72,8);
INSERT INTO "postings" VALUES('codec',75,6);
INSERT INTO "postings" VALUES('creat',62,17);
INSERT INTO "postings" VALUES('creat',62,18);
INSERT INTO "postings" VALUES('data',83,24);
INSERT INTO "postings" VALUES('dataclass',77,19);
INSERT INTO "postings" VALUES('dataclass',81,23);
INSERT INTO "postings" VALUES('def',38,3);
INSERT INTO "postings" VALUES('def',42,22);
INSERT INTO "postings" VALUES('def',48,21);
INSERT INTO "postings" VALUES('def',51,11);
INSERT INTO "postings" VALUES('def',57,8);
INSERT INTO "postings" VALUES('def',60,6);
INSERT INTO "postings" VALUES('def',61,2);
INSERT INTO "postings" VALUES('def',61,4);
INSERT INTO "postings" VALUES('def',61,17);
INSERT INTO "postings" VALUES('def',61,18);
INSERT INTO "postings" VALUES('def',66,12);
INSERT INTO "postings" VALUES('def',66,16);
INSERT INTO "postings" VALUES('def',67,13);
INSERT INTO "postings" VALUES('def',68,7);
INSERT INTO "postings" VALUES('def',68,24);
INSERT INTO "postings" VALUES('def',69,15);
INSERT INTO "postings" VALUES('develop',62,23);
INSERT INTO "postings" VALUES('doubl',93,17);
INSERT INTO "postings" VALUES('encod',68,7);
INSERT INTO "postings" VALUES('encod',89,8);
INSERT INTO "postings" VALUES('encod',91,6);
INSERT INTO "postings" VALUES('even',86,13);
INSERT INTO "postings" VALUES('except',91,20);
INSERT INTO "postings" VALUES('f',61,4);
INSERT INTO "postings" VALUES('findal',38,3);
INSERT INTO "postings" VALUES('float',78,23);
INSERT INTO "postings" VALUES('for',38,3);
INSERT INTO "postings" VALUES('for',57,8);
INSERT INTO "postings" VALUES('for',68,11);
INSERT INTO "postings" VALUES('from',52,19);
INSERT INTO "postings" VALUES('from',58,23);
INSERT INTO "postings" VALUES('function',62,17);
INSERT INTO "postings" VALUES('function',62,18);
INSERT INTO "postings" VALUES('geometri',62,23);
INSERT INTO "postings" VALUES('has',73,21);
INSERT INTO "postings" VALUES('has',78,19);
INSERT INTO "postings" VALUES('headlin',89,4);
INSERT INTO "postings" VALUES('hello',56,3);
INSERT INTO "postings" VALUES('hide',90,7);
INSERT INTO "postings" VALUES('hyphen',61,2);
INSERT INTO "postings" VALUES('if',38,3);
INSERT INTO "postings" VALUES('if',79,21);
INSERT INTO "postings" VALUES('import',38,3);
INSERT INTO "postings" VALUES('import',52,19);
INSERT INTO "postings" VALUES('import',58,23);
INSERT INTO "postings" VALUES('import',60,6);
INSERT INTO "postings" VALUES('in',38,3);
INSERT INTO "postings" VALUES('in',57,8);
INSERT INTO "postings" VALUES('in',68,11);
INSERT INTO "postings" VALUES('init',39,12);
INSERT INTO "postings" VALUES('int',51,11);
INSERT INTO "postings" VALUES('int',62,22);
INSERT INTO "postings" VALUES('int',71,19);
INSERT INTO "postings" VALUES('int',80,17);
INSERT INTO "postings" VALUES('int',80,18);
INSERT INTO "postings" VALUES('is',85,20);
INSERT INTO "postings" VALUES('it',73,21);
INSERT INTO "postings" VALUES('join',57,8);
INSERT INTO "postings" VALUES('join',61,2);
INSERT INTO "postings" VALUES('len',38,3);
INSERT INTO "postings" VALUES('len',61,4);
INSERT INTO "postings" VALUES('letter',72,8);
INSERT INTO "postings" VALUES('line',82,11);
INSERT INTO "postings" VALUES('list',39,12);
INSERT INTO "postings" VALUES('littl',73,21);
INSERT INTO "postings" VALUES('ljust',66,16);
INSERT INTO "postings" VALUES('lower',72,3);
INSERT INTO "postings" VALUES('modul',62,23);
INSERT INTO "postings" VALUES('money',70,22);
INSERT INTO "postings" VALUES('move',70,22);
INSERT INTO "postings" VALUES('n',78,17);
INSERT INTO "postings" VALUES('n',78,18);
INSERT INTO "postings" VALUES('n',87,13);
INSERT INTO "postings" VALUES('name',68,11);
INSERT INTO "postings" VALUES('none',62,22);
INSERT INTO "postings" VALUES('none',68,21);
INSERT INTO "postings" VALUES('number',85,17);
INSERT INTO "postings" VALUES('number',85,18);
INSERT INTO "postings" VALUES('o',57,8);
INSERT INTO "postings" VALUES('odd',85,13);
INSERT INTO "postings" VALUES('of',67,3);
INSERT INTO "postings" VALUES('or',50,13);
INSERT INTO "postings" VALUES('overdrawn',79,21);
INSERT INTO "postings" VALUES('overdrawn',94,20);
INSERT INTO "postings" VALUES('owner',86,19);
INSERT INTO "postings" VALUES('pad',69,15);
INSERT INTO "postings" VALUES('pad',90,16);
INSERT INTO "postings" VALUES('pass',66,20);
INSERT INTO "postings" VALUES('pay',71,12);
INSERT INTO "postings" VALUES('point',94,23);
INSERT INTO "postings" VALUES('price',86,11);
INSERT INTO "postings" VALUES('r',38,3);
INSERT INTO "postings" VALUES('rais',79,21);
INSERT INTO "postings" VALUES('rate',39,12);
INSERT INTO "postings" VALUES('rate',91,9);
INSERT INTO "postings" VALUES('re',56,3);
INSERT INTO "postings" VALUES('read',80,11);
INSERT INTO "postings" VALUES('readpric',80,11);
INSERT INTO "postings" VALUES('return',38,3);
INSERT INTO "postings" VALUES('return',51,11);
INSERT INTO "postings" VALUES('return',56,12);
INSERT INTO "postings" VALUES('return',57,8);
INSERT INTO "postings" VALUES('return',60,6);
INSERT INTO "postings" VALUES('return',61,2);
INSERT INTO "postings" VALUES('return',61,4);
INSERT INTO "postings" VALUES('return',61,17);
INSERT INTO "postings" VALUES('return',61,18);
INSERT INTO "postings" VALUES('return',66,16);
INSERT INTO "postings" VALUES('return',67,13);
INSERT INTO "postings" VALUES('return',68,7);
INSERT INTO "postings" VALUES('return',68,24);
INSERT INTO "postings" VALUES('return',69,15);
INSERT INTO "postings" VALUES('rot',60,6);
INSERT INTO "postings" VALUES('rot13',60,6);
INSERT INTO "postings" VALUES('s',57,8);
INSERT INTO "postings" VALUES('self',79,12);
INSERT INTO "postings" VALUES('shortest',63,3);
INSERT INTO "postings" VALUES('slugifi',61,4);
INSERT INTO "postings" VALUES('slugifi',89,2);
INSERT INTO "postings" VALUES('sourc',89,22);
INSERT INTO "postings" VALUES('split',51,11);
INSERT INTO "postings" VALUES('squar',93,18);
INSERT INTO "postings" VALUES('str',71,19);
INSERT INTO "postings" VALUES('suit',61,2);
INSERT INTO "postings" VALUES('sum',39,12);
INSERT INTO "postings" VALUES('sum',68,24);
INSERT INTO "postings" VALUES('target',82,22);
INSERT INTO "postings" VALUES('tax',71,12);
INSERT INTO "postings" VALUES('text',77,8);
INSERT INTO "postings" VALUES('text',79,3);
INSERT INTO "postings" VALUES('text',79,6);
INSERT INTO "postings" VALUES('text',82,16);
INSERT INTO "postings" VALUES('text',83,7);
INSERT INTO "postings" VALUES('text',84,15);
INSERT INTO "postings" VALUES('that',62,17);
INSERT INTO "postings" VALUES('that',62,18);
INSERT INTO "postings" VALUES('the',67,3);
INSERT INTO "postings" VALUES('the',82,22);
INSERT INTO "postings" VALUES('the',87,23);
INSERT INTO "postings" VALUES('titl',80,2);
INSERT INTO "postings" VALUES('titl',85,4);
INSERT INTO "postings" VALUES('to',71,12);
INSERT INTO "postings" VALUES('too',73,21);
INSERT INTO "postings" VALUES('total',39,12);
INSERT INTO "postings" VALUES('transfer',91,22);
INSERT INTO "postings" VALUES('url',61,2);
INSERT INTO "postings" VALUES('width',82,16);
INSERT INTO "postings" VALUES('with',71,12);
INSERT INTO "postings" VALUES('word',61,2);
INSERT INTO "postings" VALUES('word',61,4);
INSERT INTO "postings" VALUES('word',92,3);
INSERT INTO "postings" VALUES('world',56,3);
INSERT INTO "postings" VALUES('x',64,23);
INSERT INTO "postings" VALUES('y',64,23);
INSERT INTO "postings" VALUES('z',38,3);
CREATE TABLE pruned (name TEXT NOT NULL, version TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (name, version))
 WITHOUT ROWID

;
CREATE TABLE requests (serial INTEGER NOT NULL, digest TEXT NOT NULL, name TEXT NOT NULL, wording TEXT NOT NULL, PRIMARY KEY (serial));
INSERT INTO "requests" VALUES(1,'8427b5931abc259d5409249ee2ee1ac42898efc565c35c94722f299689b4a50f','double','Create a function that doubles a number');
INSERT INTO "requests" VALUES(2,'c772281d58e5de57c3cb8c76827aed8fe92cce2747cfcbcfa0e22e2465a831bd','square','Create a function that squares a number');
INSERT INTO "requests" VALUES(5,'22e3802f103d4a9ea03f898490722c5ab73fce7efbb15b79829eb3a591c71644','check','check(account: Account, amount) -> None
check(account, amount) raises Overdrawn if it has too little.');
INSERT INTO "requests" VALUES(6,'f331402010f45d4fe49f4be589caa7d390bc365e3df80da8de5c17d6e7b3bda5','transfer','transfer(source: Account, target: Account, amount: int) -> None
transfer(source, target, amount) checks the source, and moves the money.');
INSERT INTO "requests" VALUES(7,'904132284a634d2db71c3187744638df1390942b34d4ab136fe55f45e54e00b9','Account','Account(owner: str, balance: int)
Account has an owner and a balance.');
INSERT INTO "requests" VALUES(8,'cc817a22380030e1147cf3b28be3bb49ffc6197690d56f943e8076d696757e8b','Overdrawn','class Overdrawn(Exception)
Overdrawn is an exception.');
INSERT INTO "requests" VALUES(9,'4cfc61970662a5e730cc8fc1b7484922a748045e4ce2138865423585d0792dc8','Point','Develop a geometry module
Point: The Point.');
CREATE TABLE runs (id INTEGER NOT NULL, status TEXT NOT NULL, digest TEXT NOT NULL, cancel_requested BOOLEAN NOT NULL, owner TEXT NOT NULL, created_at TEXT NOT NULL, updated_at TEXT NOT NULL, task TEXT NOT NULL, request TEXT NOT NULL, "plan" TEXT NOT NULL, result TEXT NOT NULL, PRIMARY KEY (id));
INSERT INTO "runs" VALUES(1,'done','32e6dd42bb892b87d6dde525c1a3932f12881719e169f3d875adb20a0d6ccb61',0,'laptop/1/1','2026-12-31T06:09:37+00:00','2026-12-31T06:09:39+00:00','Create a function that doubles a number','{"task":"Create a function that doubles a number","tests":"","tests_name":"tests","examples":[],"planning":"auto","update":"","new":false,"retire":[],"requirements":[],"author":"user","context":[],"gathered":null,"module":"","change":"","words":"","dry_run":false,"effort":null,"key":"auto::Create a function that doubles a number","plan":null}','{"format":1,"task":"Create a function that doubles a number","steps":[{"name":"","description":"Create a function that doubles a number","dependencies":[]}]}','{"components":[{"id":"double@1.0.0","name":"double","module":"","version":"1.0.0","kind":"function","signature":"double(n: int) -> int","description":"Doubles a number","evidence":"self-tested","yanked":false,"names":["double"],"dependencies":[],"requirements":[],"doubts":[{"kind":"overruled","text":"It fails a test that the model wrote: assert double(4) == 9 got 8, wanted 9","call":"double(4)","answer":"8","others":["9"]}],"outcome":"created","reason":"first version"}],"failures":[],"skipped":[],"run":1}');
INSERT INTO "runs" VALUES(2,'done','1dff3bca093e0bdf2d5bff41eaa9a92b4388f9326256a99e780d64f7b194d7a0',0,'laptop/1/1','2026-12-31T06:09:39+00:00','2026-12-31T06:09:40+00:00','Create a function that squares a number','{"task":"Create a function that squares a number","tests":"","tests_name":"tests","examples":["square(2) == 4"],"planning":"auto","update":"","new":false,"retire":[],"requirements":[],"author":"user","context":[],"gathered":null,"module":"","change":"","words":"","dry_run":false,"effort":null,"key":"auto::Create a function that squares a number","plan":null}','{"format":1,"task":"Create a function that squares a number","steps":[{"name":"square","description":"Create a function that squares a number","dependencies":[]}]}','{"components":[{"id":"square@1.0.0","name":"square","module":"","version":"1.0.0","kind":"function","signature":"square(n: int) -> int","description":"Squares a number","evidence":"user-tested","yanked":false,"names":["square"],"dependencies":[],"requirements":[],"doubts":[{"kind":"open","text":"square(4) gives 8, where another candidate gives 16.","call":"square(4)","answer":"8","others":["16"]},{"kind":"open","text":"square(3) gives 6, where another candidate gives 9.","call":"square(3)","answer":"6","others":["9"]}],"outcome":"created","reason":"first version"}],"failures":[],"skipped":[],"run":2}');
INSERT INTO "runs" VALUES(3,'done','c9c64ed0916888eb43f3468788d2f9702354f2ec74bc52fdd516b0b67be8c42d',0,'laptop/1/1','2026-12-31T06:09:40+00:00','2026-12-31T06:09:42+00:00','A bank module. Account has an owner and a balance. Overdrawn is an exception. check(account, amount) raises Overdrawn if it has too little. transfer(source, target, amount) checks the source, and moves the money.','{"task":"A bank module. Account has an owner and a balance. Overdrawn is an exception. check(account, amount) raises Overdrawn if it has too little. transfer(source, target, amount) checks the source, and moves the money.","tests":"","tests_name":"tests","examples":[],"planning":"auto","update":"","new":false,"retire":[],"requirements":[],"author":"user","context":[],"gathered":null,"module":"","change":"","words":"","dry_run":false,"effort":null,"key":"auto::A bank module. Account has an owner and a balance. Overdrawn is an exception. check(account, amount) raises Overdrawn if it has too little. transfer(source, target, amount) checks the source, and moves the money","plan":null}','{"format":1,"task":"A bank module. Account has an owner and a balance. Overdrawn is an exception. check(account, amount) raises Overdrawn if it has too little. transfer(source, target, amount) checks the source, and moves the money.","steps":[{"name":"Account","description":"Account has an owner and a balance.","dependencies":[],"signature":"Account(owner: str, balance: int)"},{"name":"Overdrawn","description":"Overdrawn is an exception.","dependencies":[],"signature":"class Overdrawn(Exception)"},{"name":"check","description":"check(account, amount) raises Overdrawn if it has too little.","dependencies":["Overdrawn","Account"],"signature":"check(account: Account, amount) -> None"},{"name":"transfer","description":"transfer(source, target, amount) checks the source, and moves the money.","dependencies":["check","Account"],"signature":"transfer(source: Account, target: Account, amount: int) -> None"}]}','{"components":[{"id":"Account@1.0.0","name":"Account","module":"bank","version":"1.0.0","kind":"type","signature":"Account(owner: str, balance: int)","description":"Account has an owner and a balance.","evidence":"self-tested","yanked":false,"names":["Account"],"dependencies":[],"requirements":[],"doubts":[],"outcome":"created","reason":"first version"},{"id":"Overdrawn@1.0.0","name":"Overdrawn","module":"bank","version":"1.0.0","kind":"type","signature":"class Overdrawn(Exception)","description":"Overdrawn is an exception.","evidence":"self-tested","yanked":false,"names":["Overdrawn"],"dependencies":[],"requirements":[],"doubts":[],"outcome":"created","reason":"first version"},{"id":"check@1.0.0","name":"check","module":"bank","version":"1.0.0","kind":"function","signature":"check(account: Account, amount) -> None","description":"check(account, amount) raises Overdrawn if it has too little.","evidence":"self-tested","yanked":false,"names":["check"],"dependencies":["Account@1.0.0","Overdrawn@1.0.0"],"requirements":[],"doubts":[],"outcome":"created","reason":"first version"},{"id":"transfer@1.0.0","name":"transfer","module":"bank","version":"1.0.0","kind":"function","signature":"transfer(source: Account, target: Account, amount: int) -> None","description":"transfer(source, target, amount) checks the source, and moves the money.","evidence":"self-tested","yanked":false,"names":["transfer"],"dependencies":["Account@1.0.0","check@1.0.0"],"requirements":[],"doubts":[],"outcome":"created","reason":"first version"}],"failures":[],"skipped":[],"run":3}');
INSERT INTO "runs" VALUES(4,'proposed','40ed74bb34607c0a21be343a51648357836cf649926d2bfe3708029fd7709d3d',0,'laptop/1/1','2026-12-31T06:09:42+00:00','2026-12-31T06:09:44+00:00','Change encode: Ignore spaces around the text','{"task":"Change encode: Ignore spaces around the text","tests":"","tests_name":"tests","examples":["encode(\" abc \") == \"nop\""],"planning":"none","update":"","new":false,"retire":[],"requirements":[],"author":"user","context":[],"gathered":null,"module":"","change":"encode","words":"Ignore spaces around the text","dry_run":true,"effort":null,"key":"none::Change encode: Ignore spaces around the text","plan":null}','{"format":1,"task":"Ignore spaces around the text","steps":[{"name":"encode","description":"Ignore spaces around the text","dependencies":[]}]}','{"components":[],"failures":[],"skipped":[],"run":4,"proposal":{"versions":[{"id":"encode@1.0.1","name":"encode","module":"rot13","version":"1.0.1","kind":"function","signature":"encode(text)","description":"Ignore spaces around the text","evidence":"user-tested","yanked":false,"names":["encode"],"dependencies":[],"requirements":[],"doubts":[],"reason":"patch: the code changed, and its interface did not"},{"id":"hide@1.0.1","name":"hide","module":"rot13","version":"1.0.1","kind":"function","signature":"hide(text)","description":"","evidence":"user-tested","yanked":false,"names":["hide"],"dependencies":["encode@1.0.1"],"requirements":[],"doubts":[],"reason":"patch: now uses encode@1.0.1"}],"diff":"--- encode@1.0.0\n+++ encode@1.0.1\n@@ -2,4 +2,5 @@\n \n \n def encode(text):\n-    return codecs.encode(text, \"rot13\")\n+    \"\"\"Ignore spaces around the text\"\"\"\n+    return codecs.encode(text.strip(), \"rot13\")\n--- encode@1.0.0 (tests)\n+++ encode@1.0.1 (tests)\n@@ -3,3 +3,17 @@\n \n def test_encode():\n     assert encode(\"abc\") == \"nop\"\n+\n+\n+from .. import encode\n+\n+\n+def test_example_1():\n+    assert encode('' abc '') == ''nop''\n+\n+\n+from .. import encode\n+\n+\n+def test_strips():\n+    assert encode(\" a \") == \"n\"\n","comparisons":[{"name":"encode","calls":80,"differ":38,"examples":[{"call":"encode('' abc '')","old":"gives '' nop ''","new":"gives ''nop''"},{"call":"encode('' a '')","old":"gives '' n ''","new":"gives ''n''"},{"call":"encode(''  '')","old":"gives ''  ''","new":"gives ''''"},{"call":"encode(''a '')","old":"gives ''n ''","new":"gives ''n''"}]},{"name":"hide","calls":80,"differ":0,"examples":[]}],"conflicts":[],"retired":[],"accepted":false},"kept":{"components":[],"failures":[],"skipped":[],"run":4,"versions":[{"name":"encode","kind":"function","signature":"encode(text)","description":"Ignore spaces around the text","source_code":"import codecs\n\n\ndef encode(text):\n    \"\"\"Ignore spaces around the text\"\"\"\n    return codecs.encode(text.strip(), \"rot13\")\n","names":["encode"],"version":"1.0.1","pins":[],"requirements":[],"suites":[{"code":"from .. import encode\n\n\ndef test_encode():\n    assert encode(\"abc\") == \"nop\"\n","author":"user","pins":[],"files":[]},{"code":"from .. import encode\n\n\ndef test_example_1():\n    assert encode('' abc '') == ''nop''\n","author":"user","pins":[],"files":[]},{"code":"from .. import encode\n\n\ndef test_strips():\n    assert encode(\" a \") == \"n\"\n","author":"model","pins":[],"files":[]}],"verification":{"passed":true,"user_tested":true,"tests":3,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":2,"mutants_killed":2,"report":"","at":"2026-12-31T06:09:43+00:00","unstable":false},"model":"qwen2.5-coder:7b","request":"encode: Change encode: Ignore spaces around the text","reason":"patch: the code changed, and its interface did not","yanked":false,"created_at":"","language":"python","doubts":[],"module":"rot13","qualified":false},{"name":"hide","kind":"function","signature":"hide(text)","description":"","source_code":"def hide(text):\n    return encode(text)[::-1]\n","names":["hide"],"version":"1.0.1","pins":[{"name":"encode","version":"1.0.1","names":["encode"]}],"requirements":[],"suites":[{"code":"from .. import hide\n\n\ndef test_hide():\n    assert hide(\"abc\") == \"pon\"\n","author":"user","pins":[],"files":[]}],"verification":{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":3,"mutants_killed":3,"report":"","at":"2026-12-31T06:09:44+00:00","unstable":false},"model":"","request":"","reason":"patch: now uses encode@1.0.1","yanked":false,"created_at":"","language":"python","doubts":[],"module":"rot13","qualified":false}],"diff":"--- encode@1.0.0\n+++ encode@1.0.1\n@@ -2,4 +2,5 @@\n \n \n def encode(text):\n-    return codecs.encode(text, \"rot13\")\n+    \"\"\"Ignore spaces around the text\"\"\"\n+    return codecs.encode(text.strip(), \"rot13\")\n--- encode@1.0.0 (tests)\n+++ encode@1.0.1 (tests)\n@@ -3,3 +3,17 @@\n \n def test_encode():\n     assert encode(\"abc\") == \"nop\"\n+\n+\n+from .. import encode\n+\n+\n+def test_example_1():\n+    assert encode('' abc '') == ''nop''\n+\n+\n+from .. import encode\n+\n+\n+def test_strips():\n+    assert encode(\" a \") == \"n\"\n","comparisons":[{"name":"encode","calls":80,"differ":38,"examples":[{"call":"encode('' abc '')","old":"gives '' nop ''","new":"gives ''nop''"},{"call":"encode('' a '')","old":"gives '' n ''","new":"gives ''n''"},{"call":"encode(''  '')","old":"gives ''  ''","new":"gives ''''"},{"call":"encode(''a '')","old":"gives ''n ''","new":"gives ''n''"}]},{"name":"hide","calls":80,"differ":0,"examples":[]}],"conflicts":[],"retired":[],"bases":{"encode":"encode@1.0.0","hide":"hide@1.0.0"},"suites":{"encode":1,"hide":1}}}');
INSERT INTO "runs" VALUES(5,'error','747e4d7566374f09ea464f3ac8d11b5d4ec64d078fd51ecd2bae586224bf51b6',0,'laptop/1/1','2026-12-31T06:09:44+00:00','2026-12-31T06:09:45+00:00','Develop a geometry module','{"task":"Develop a geometry module","tests":"","tests_name":"tests","examples":[],"planning":"auto","update":"","new":false,"retire":[],"requirements":[],"author":"user","context":[],"gathered":null,"module":"","change":"","words":"","dry_run":false,"effort":null,"key":"auto::Develop a geometry module","plan":null}','{"format":1,"task":"Develop a geometry module","steps":[{"name":"Point","description":"The Point.","dependencies":[]},{"name":"distance","description":"The distance.","dependencies":["Point"]}]}','{"components":[{"id":"Point@1.0.0","name":"Point","module":"geometry","version":"1.0.0","kind":"type","signature":"Point(x: float, y: float)","description":"The Point.","evidence":"self-tested","yanked":false,"names":["Point"],"dependencies":[],"requirements":[],"doubts":[],"outcome":"created","reason":"first version"}],"failures":[],"skipped":[],"run":5,"error":"The model server at http://127.0.0.1:11434 gave no reply from qwen2.5-coder:7b (HTTP 404: gone). Check the model''s name (TOOLCRIB_MODEL) and the server''s address with `toolcrib doctor`.","hint":"Check the model''s name (TOOLCRIB_MODEL) and the server''s address with `toolcrib doctor`.","advice":[]}');
CREATE TABLE steps (serial INTEGER NOT NULL, run INTEGER NOT NULL, name TEXT NOT NULL, outcome TEXT NOT NULL, component_id TEXT NOT NULL, PRIMARY KEY (serial), FOREIGN KEY(run) REFERENCES runs (id));
INSERT INTO "steps" VALUES(1,1,'component','created','double@1.0.0');
INSERT INTO "steps" VALUES(2,2,'square','created','square@1.0.0');
INSERT INTO "steps" VALUES(3,3,'Account','created','Account@1.0.0');
INSERT INTO "steps" VALUES(4,3,'Overdrawn','created','Overdrawn@1.0.0');
INSERT INTO "steps" VALUES(5,3,'check','created','check@1.0.0');
INSERT INTO "steps" VALUES(6,3,'transfer','created','transfer@1.0.0');
INSERT INTO "steps" VALUES(7,5,'Point','created','Point@1.0.0');
CREATE TABLE suite_bundles (suite INTEGER NOT NULL, bundle TEXT NOT NULL, PRIMARY KEY (suite), FOREIGN KEY(suite) REFERENCES suites (serial) ON DELETE CASCADE);
INSERT INTO "suite_bundles" VALUES(12,'e945acfb071eccd0f55faf09444d704bee96ccfdf2caa2ab508bb6034ebb6fa0');
INSERT INTO "suite_bundles" VALUES(13,'125890b824add658b5951af44298cbb9a2f561507f82736d4557623348acacfd');
INSERT INTO "suite_bundles" VALUES(28,'e945acfb071eccd0f55faf09444d704bee96ccfdf2caa2ab508bb6034ebb6fa0');
CREATE TABLE suites (serial INTEGER NOT NULL, component INTEGER NOT NULL, author TEXT NOT NULL, pins TEXT NOT NULL, code TEXT NOT NULL, PRIMARY KEY (serial), FOREIGN KEY(component) REFERENCES components (serial));
INSERT INTO "suites" VALUES(1,1,'user','[]','from .. import words


def test_words_doc_1():
    assert words(''Hello, World'') == [''hello'', ''world'']
');
INSERT INTO "suites" VALUES(2,2,'user','[]','from .. import slugify


def test_slugify():
    assert slugify("Hello, World") == "hello-world"
');
INSERT INTO "suites" VALUES(3,3,'user','[]','from .. import words


def test_shortest():
    assert words("a big cat", 2) == ["big", "cat"]
');
INSERT INTO "suites" VALUES(4,3,'user','[]','from .. import words


def test_words_doc_1():
    assert words(''Hello, World'') == [''hello'', ''world'']
');
INSERT INTO "suites" VALUES(5,4,'user','[]','from .. import headline


def test_headline():
    assert headline("A Big Cat") == "a-big-cat (2)"
');
INSERT INTO "suites" VALUES(6,5,'user','[]','from .. import words


def test_shortest():
    assert words("a big cat", 2) == ["big", "cat"]
');
INSERT INTO "suites" VALUES(7,5,'user','[]','from .. import words


def test_words_doc_1():
    assert words(''Hello, World'') == [''hello'', ''world'']
');
INSERT INTO "suites" VALUES(8,6,'user','[]','from .. import encode


def test_encode():
    assert encode("abc") == "nop"
');
INSERT INTO "suites" VALUES(9,7,'user','[]','from .. import hide


def test_hide():
    assert hide("abc") == "pon"
');
INSERT INTO "suites" VALUES(10,8,'user','[]','from .._encode__morse_39a25a91 import encode


def test_sos():
    assert encode("sos") == "... --- ..."
');
INSERT INTO "suites" VALUES(11,9,'user','[]','from .. import RATE


def test_rate():
    assert RATE == 20
');
INSERT INTO "suites" VALUES(12,10,'user','[]','from .. import checksum


def support_path(path):
    """Where a file of the original test folder is kept."""
    import os

    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "support_c429dbf5", *path.split("/"))


from pathlib import Path

DATA = Path(support_path("tests/test_shop.py")).parent / "data"


def test_checksum():
    assert checksum((DATA / "logo.bin").read_bytes()) == 406
');
INSERT INTO "suites" VALUES(13,11,'user','[]','from .. import read_prices


def support_path(path):
    """Where a file of the original test folder is kept."""
    import os

    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "support_c429dbf5", *path.split("/"))


from pathlib import Path
from .support_c429dbf5.tests.helpers import lines_of

DATA = Path(support_path("tests/test_shop.py")).parent / "data"


def test_read_prices():
    assert read_prices(lines_of(DATA / "prices.csv")) == {"tea": 3, "café": 4}
');
INSERT INTO "suites" VALUES(14,12,'user','[]','from .. import Basket
import pytest


@pytest.fixture
def amounts():
    return [3, 4]


def test_basket(amounts):
    assert Basket(amounts).add(3).total() == 12
');
INSERT INTO "suites" VALUES(15,13,'user','[]','from .. import even, odd


def test_parity():
    assert even(4) is True
    assert odd(4) is False
');
INSERT INTO "suites" VALUES(16,14,'user','[]','from .. import pad


def test_pad():
    assert pad(''a'') == ''a   ''
');
INSERT INTO "suites" VALUES(17,15,'user','[]','from .. import cell


def test_cell():
    assert cell(''a'') == ''a   |''
');
INSERT INTO "suites" VALUES(18,16,'user','[]','from .. import pad


def test_width():
    assert pad(''a'', 2) == ''a ''
');
INSERT INTO "suites" VALUES(19,17,'model','[]','from .. import double


def test_double_1():
    assert double(3) == 6


def test_double_2():
    assert double(10) == 20
');
INSERT INTO "suites" VALUES(20,18,'user','[]','from .. import square


def test_example_1():
    assert square(2) == 4
');
INSERT INTO "suites" VALUES(21,19,'model','[]','from .. import Account


def test_account_has_its_shape():
    made = Account(owner=''owner'', balance=''balance'')
    assert made.owner == ''owner''
    assert made.balance == ''balance''
');
INSERT INTO "suites" VALUES(22,20,'model','[]','from .. import Overdrawn


def test_overdrawn_has_its_shape():
    made = Overdrawn()
    assert isinstance(made, Exception)
');
INSERT INTO "suites" VALUES(23,21,'model','[["Account","1.0.0",["Account"]],["Overdrawn","1.0.0",["Overdrawn"]]]','from .. import Account, Overdrawn, check
import pytest


def test_check():
    with pytest.raises(Overdrawn):
        check(Account("a", 1), 2)
');
INSERT INTO "suites" VALUES(24,22,'model','[["Account","1.0.0",["Account"]]]','from .. import Account, transfer


def test_all_of_it_can_be_moved():
    a, b = Account("a", 5), Account("b", 0)
    transfer(a, b, 5)
    assert (a.balance, b.balance) == (0, 5)
');
INSERT INTO "suites" VALUES(25,19,'model','[["Overdrawn","1.0.0",["Overdrawn"]],["check","1.0.0",["check"]]]','from .. import Account, Overdrawn, check
import pytest


def test_check():
    with pytest.raises(Overdrawn):
        check(Account("a", 1), 2)
');
INSERT INTO "suites" VALUES(26,20,'model','[["Account","1.0.0",["Account"]],["check","1.0.0",["check"]]]','from .. import Account, Overdrawn, check
import pytest


def test_check():
    with pytest.raises(Overdrawn):
        check(Account("a", 1), 2)
');
INSERT INTO "suites" VALUES(27,23,'model','[]','from .. import Point


def test_point():
    point = Point(1, 2)
    assert point.x == 1
    assert point.y == 2
');
INSERT INTO "suites" VALUES(28,24,'user','[]','from .. import checksum


def support_path(path):
    """Where a file of the original test folder is kept."""
    import os

    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "support_c429dbf5", *path.split("/"))


from pathlib import Path

DATA = Path(support_path("tests/test_shop.py")).parent / "data"


def test_checksum():
    assert checksum((DATA / "logo.bin").read_bytes()) == 406
');
CREATE TABLE terms (term TEXT NOT NULL, components INTEGER NOT NULL, PRIMARY KEY (term))
 WITHOUT ROWID

;
INSERT INTO "terms" VALUES('',20);
INSERT INTO "terms" VALUES('0',1);
INSERT INTO "terms" VALUES('1',3);
INSERT INTO "terms" VALUES('100',1);
INSERT INTO "terms" VALUES('13',1);
INSERT INTO "terms" VALUES('2',3);
INSERT INTO "terms" VALUES('20',1);
INSERT INTO "terms" VALUES('a',6);
INSERT INTO "terms" VALUES('account',3);
INSERT INTO "terms" VALUES('add',1);
INSERT INTO "terms" VALUES('amount',3);
INSERT INTO "terms" VALUES('an',2);
INSERT INTO "terms" VALUES('and',3);
INSERT INTO "terms" VALUES('balanc',3);
INSERT INTO "terms" VALUES('basket',1);
INSERT INTO "terms" VALUES('byte',1);
INSERT INTO "terms" VALUES('case',1);
INSERT INTO "terms" VALUES('cell',1);
INSERT INTO "terms" VALUES('check',2);
INSERT INTO "terms" VALUES('checksum',1);
INSERT INTO "terms" VALUES('class',4);
INSERT INTO "terms" VALUES('code',1);
INSERT INTO "terms" VALUES('codec',1);
INSERT INTO "terms" VALUES('creat',2);
INSERT INTO "terms" VALUES('data',1);
INSERT INTO "terms" VALUES('dataclass',2);
INSERT INTO "terms" VALUES('def',16);
INSERT INTO "terms" VALUES('develop',1);
INSERT INTO "terms" VALUES('doubl',1);
INSERT INTO "terms" VALUES('encod',3);
INSERT INTO "terms" VALUES('even',1);
INSERT INTO "terms" VALUES('except',1);
INSERT INTO "terms" VALUES('f',1);
INSERT INTO "terms" VALUES('findal',1);
INSERT INTO "terms" VALUES('float',1);
INSERT INTO "terms" VALUES('for',3);
INSERT INTO "terms" VALUES('from',2);
INSERT INTO "terms" VALUES('function',2);
INSERT INTO "terms" VALUES('geometri',1);
INSERT INTO "terms" VALUES('has',2);
INSERT INTO "terms" VALUES('headlin',1);
INSERT INTO "terms" VALUES('hello',1);
INSERT INTO "terms" VALUES('hide',1);
INSERT INTO "terms" VALUES('hyphen',1);
INSERT INTO "terms" VALUES('if',2);
INSERT INTO "terms" VALUES('import',4);
INSERT INTO "terms" VALUES('in',3);
INSERT INTO "terms" VALUES('init',1);
INSERT INTO "terms" VALUES('int',5);
INSERT INTO "terms" VALUES('is',1);
INSERT INTO "terms" VALUES('it',1);
INSERT INTO "terms" VALUES('join',2);
INSERT INTO "terms" VALUES('len',2);
INSERT INTO "terms" VALUES('letter',1);
INSERT INTO "terms" VALUES('line',1);
INSERT INTO "terms" VALUES('list',1);
INSERT INTO "terms" VALUES('littl',1);
INSERT INTO "terms" VALUES('ljust',1);
INSERT INTO "terms" VALUES('lower',1);
INSERT INTO "terms" VALUES('modul',1);
INSERT INTO "terms" VALUES('money',1);
INSERT INTO "terms" VALUES('move',1);
INSERT INTO "terms" VALUES('n',3);
INSERT INTO "terms" VALUES('name',1);
INSERT INTO "terms" VALUES('none',2);
INSERT INTO "terms" VALUES('number',2);
INSERT INTO "terms" VALUES('o',1);
INSERT INTO "terms" VALUES('odd',1);
INSERT INTO "terms" VALUES('of',1);
INSERT INTO "terms" VALUES('or',1);
INSERT INTO "terms" VALUES('overdrawn',2);
INSERT INTO "terms" VALUES('owner',1);
INSERT INTO "terms" VALUES('pad',2);
INSERT INTO "terms" VALUES('pass',1);
INSERT INTO "terms" VALUES('pay',1);
INSERT INTO "terms" VALUES('point',1);
INSERT INTO "terms" VALUES('price',1);
INSERT INTO "terms" VALUES('r',1);
INSERT INTO "terms" VALUES('rais',1);
INSERT INTO "terms" VALUES('rate',2);
INSERT INTO "terms" VALUES('re',1);
INSERT INTO "terms" VALUES('read',1);
INSERT INTO "terms" VALUES('readpric',1);
INSERT INTO "terms" VALUES('return',14);
INSERT INTO "terms" VALUES('rot',1);
INSERT INTO "terms" VALUES('rot13',1);
INSERT INTO "terms" VALUES('s',1);
INSERT INTO "terms" VALUES('self',1);
INSERT INTO "terms" VALUES('shortest',1);
INSERT INTO "terms" VALUES('slugifi',2);
INSERT INTO "terms" VALUES('sourc',1);
INSERT INTO "terms" VALUES('split',1);
INSERT INTO "terms" VALUES('squar',1);
INSERT INTO "terms" VALUES('str',1);
INSERT INTO "terms" VALUES('suit',1);
INSERT INTO "terms" VALUES('sum',2);
INSERT INTO "terms" VALUES('target',1);
INSERT INTO "terms" VALUES('tax',1);
INSERT INTO "terms" VALUES('text',6);
INSERT INTO "terms" VALUES('that',2);
INSERT INTO "terms" VALUES('the',3);
INSERT INTO "terms" VALUES('titl',2);
INSERT INTO "terms" VALUES('to',1);
INSERT INTO "terms" VALUES('too',1);
INSERT INTO "terms" VALUES('total',1);
INSERT INTO "terms" VALUES('transfer',1);
INSERT INTO "terms" VALUES('url',1);
INSERT INTO "terms" VALUES('width',1);
INSERT INTO "terms" VALUES('with',1);
INSERT INTO "terms" VALUES('word',3);
INSERT INTO "terms" VALUES('world',1);
INSERT INTO "terms" VALUES('x',1);
INSERT INTO "terms" VALUES('y',1);
INSERT INTO "terms" VALUES('z',1);
CREATE TABLE toolcrib_format (format INTEGER NOT NULL, oldest_reader TEXT NOT NULL, oldest_writer TEXT NOT NULL);
INSERT INTO "toolcrib_format" VALUES(3,'0.2.0','0.2.0');
CREATE TABLE turns (id INTEGER NOT NULL, conversation INTEGER NOT NULL, role TEXT NOT NULL, at TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (id), FOREIGN KEY(conversation) REFERENCES conversations (id));
CREATE TABLE vectors (component INTEGER NOT NULL, embedder TEXT NOT NULL, vector BLOB NOT NULL, PRIMARY KEY (component, embedder), FOREIGN KEY(component) REFERENCES components (serial));
CREATE TABLE verifications (serial INTEGER NOT NULL, component INTEGER NOT NULL, facts TEXT NOT NULL, PRIMARY KEY (serial), FOREIGN KEY(component) REFERENCES components (serial));
INSERT INTO "verifications" VALUES(1,1,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":3,"mutants_killed":3,"report":"","at":"2026-12-31T06:09:31+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(2,2,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":2,"mutants_killed":2,"report":"","at":"2026-12-31T06:09:32+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(3,3,'{"passed":true,"user_tested":true,"tests":2,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":5,"mutants_killed":3,"report":"","at":"2026-12-31T06:09:32+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(4,4,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":4,"mutants_killed":3,"report":"","at":"2026-12-31T06:09:32+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(5,5,'{"passed":true,"user_tested":true,"tests":2,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":5,"mutants_killed":3,"report":"","at":"2026-12-31T06:09:33+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(6,6,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":2,"mutants_killed":2,"report":"","at":"2026-12-31T06:09:33+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(7,7,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":3,"mutants_killed":3,"report":"","at":"2026-12-31T06:09:34+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(8,8,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":6,"mutants_killed":6,"report":"","at":"2026-12-31T06:09:34+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(9,9,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":1,"mutants_killed":1,"report":"","at":"2026-12-31T06:09:35+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(10,10,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":1,"mutants_killed":1,"report":"","at":"2026-12-31T06:09:35+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(11,11,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":2,"mutants_killed":2,"report":"","at":"2026-12-31T06:09:35+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(12,12,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":7,"mutants_killed":6,"report":"","at":"2026-12-31T06:09:35+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(13,13,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":12,"mutants_killed":12,"report":"","at":"2026-12-31T06:09:36+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(14,14,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":2,"mutants_killed":2,"report":"","at":"2026-12-31T06:09:37+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(15,15,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":3,"mutants_killed":3,"report":"","at":"2026-12-31T06:09:37+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(16,16,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":1,"mutants_killed":1,"report":"","at":"2026-12-31T06:09:37+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(17,17,'{"passed":true,"user_tested":false,"tests":2,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":3,"mutants_killed":3,"report":"","at":"2026-12-31T06:09:38+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(18,18,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":3,"mutants_killed":2,"report":"","at":"2026-12-31T06:09:40+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(19,19,'{"passed":true,"user_tested":false,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":0,"mutants_killed":0,"report":"","at":"2026-12-31T06:09:40+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(20,20,'{"passed":true,"user_tested":false,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":0,"mutants_killed":0,"report":"","at":"2026-12-31T06:09:41+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(21,21,'{"passed":true,"user_tested":false,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":2,"mutants_killed":1,"report":"","at":"2026-12-31T06:09:41+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(22,22,'{"passed":true,"user_tested":false,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":3,"mutants_killed":2,"report":"","at":"2026-12-31T06:09:42+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(23,19,'{"passed":true,"user_tested":false,"tests":2,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":0,"mutants_killed":0,"report":"","at":"2026-12-31T06:09:42+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(24,20,'{"passed":true,"user_tested":false,"tests":2,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":0,"mutants_killed":0,"report":"","at":"2026-12-31T06:09:42+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(25,23,'{"passed":true,"user_tested":false,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":0,"mutants_killed":0,"report":"","at":"2026-12-31T06:09:44+00:00","unstable":false}');
INSERT INTO "verifications" VALUES(26,24,'{"passed":true,"user_tested":true,"tests":1,"python":"3.11.7","sandbox":"landlock","coverage":1.0,"mutants":1,"mutants_killed":1,"report":"","at":"2026-12-31T06:09:45+00:00","unstable":false}');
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
