BEGIN TRANSACTION;
CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL, CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num));
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE components (serial INTEGER NOT NULL, id TEXT NOT NULL, name TEXT NOT NULL, major INTEGER NOT NULL, minor INTEGER NOT NULL, patch INTEGER NOT NULL, yanked BOOLEAN NOT NULL, kind TEXT NOT NULL, language TEXT NOT NULL, hash TEXT NOT NULL, signature TEXT NOT NULL, description TEXT NOT NULL, names TEXT NOT NULL, pins TEXT NOT NULL, requirements TEXT NOT NULL, model TEXT NOT NULL, request TEXT NOT NULL, reason TEXT NOT NULL, created_at TEXT NOT NULL, source_code TEXT NOT NULL, PRIMARY KEY (serial));
INSERT INTO "components" VALUES(1,'Point@1.0.0','Point',1,0,0,0,'type','python','sha256-1:95096fe57659ce08a4f4acb724c917e3d2a0bcbce14e5b990b8d620cb482df78','Point()','','["Point"]','[]','[]','','','','2026-12-25T08:14:45+00:00','def Point():
    pass
');
INSERT INTO "components" VALUES(2,'Point@1.1.0','Point',1,1,0,1,'type','python','sha256-1:95096fe57659ce08a4f4acb724c917e3d2a0bcbce14e5b990b8d620cb482df78','Point()','','["Point"]','[]','[]','','','','2026-12-25T08:14:45+00:00','def Point():
    pass
');
INSERT INTO "components" VALUES(4,'distance@1.0.0','distance',1,0,0,0,'function','python','sha256-1:5d91a020f5754557a0c09f229d0158b290850509e2ebd38d6eb608acd7493630','distance()','Measures.','["distance"]','[["Point","1.0.0",["Point"]]]','[]','','Расстояние между точками','','2026-12-25T08:14:45+00:00','def distance():
    pass
');
CREATE TABLE conversations (id INTEGER NOT NULL, title TEXT NOT NULL, folder TEXT NOT NULL, created_at TEXT NOT NULL, updated_at TEXT NOT NULL, PRIMARY KEY (id));
INSERT INTO "conversations" VALUES(1,'A talk','project','2026-12-25T08:14:45+00:00','2026-12-25T08:14:45+00:00');
CREATE TABLE edges (component INTEGER NOT NULL, target INTEGER NOT NULL, runtime BOOLEAN NOT NULL, PRIMARY KEY (component, target, runtime), FOREIGN KEY(component) REFERENCES components (serial), FOREIGN KEY(target) REFERENCES components (serial))
 WITHOUT ROWID

;
INSERT INTO "edges" VALUES(4,1,1);
CREATE TABLE events (id INTEGER NOT NULL, run INTEGER NOT NULL, kind TEXT NOT NULL, at TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (id), FOREIGN KEY(run) REFERENCES runs (id));
INSERT INTO "events" VALUES(1,1,'Notice','2026-12-25T08:14:45+00:00','{"text":"hello"}');
CREATE TABLE exports (name TEXT NOT NULL, component INTEGER NOT NULL, PRIMARY KEY (name, component), FOREIGN KEY(component) REFERENCES components (serial))
 WITHOUT ROWID

;
INSERT INTO "exports" VALUES('Point',1);
INSERT INTO "exports" VALUES('Point',2);
INSERT INTO "exports" VALUES('distance',4);
CREATE TABLE newest (component INTEGER NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, evidence TEXT NOT NULL, weights TEXT NOT NULL, PRIMARY KEY (component), FOREIGN KEY(component) REFERENCES components (serial));
INSERT INTO "newest" VALUES(1,'Point','type','self-tested','{"point":91,"def":76,"pass":76}');
INSERT INTO "newest" VALUES(4,'distance','function','self-tested','{"distanc":91,"measur":84,"def":76,"pass":76,"\u0440\u0430\u0441\u0441\u0442":75,"\u043c\u0435\u0436\u0434":75,"\u0442\u043e\u0447\u043a":75}');
CREATE TABLE postings (term TEXT NOT NULL, weight INTEGER NOT NULL, component INTEGER NOT NULL, PRIMARY KEY (term, weight, component))
 WITHOUT ROWID

;
INSERT INTO "postings" VALUES('def',76,1);
INSERT INTO "postings" VALUES('def',76,4);
INSERT INTO "postings" VALUES('distanc',91,4);
INSERT INTO "postings" VALUES('measur',84,4);
INSERT INTO "postings" VALUES('pass',76,1);
INSERT INTO "postings" VALUES('pass',76,4);
INSERT INTO "postings" VALUES('point',91,1);
INSERT INTO "postings" VALUES('межд',75,4);
INSERT INTO "postings" VALUES('расст',75,4);
INSERT INTO "postings" VALUES('точк',75,4);
CREATE TABLE pruned (name TEXT NOT NULL, version TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (name, version))
 WITHOUT ROWID

;
INSERT INTO "pruned" VALUES('Point','2.0.0','sha256-1:95096fe57659ce08a4f4acb724c917e3d2a0bcbce14e5b990b8d620cb482df78');
CREATE TABLE requests (serial INTEGER NOT NULL, digest TEXT NOT NULL, name TEXT NOT NULL, wording TEXT NOT NULL, PRIMARY KEY (serial));
INSERT INTO "requests" VALUES(1,'7598cdddc873a39845bfa963fcc40d64cc8f3bf385d7a696a8d86069224b10cf','distance','Расстояние между точками');
CREATE TABLE runs (id INTEGER NOT NULL, status TEXT NOT NULL, digest TEXT NOT NULL, cancel_requested BOOLEAN NOT NULL, owner TEXT NOT NULL, created_at TEXT NOT NULL, updated_at TEXT NOT NULL, task TEXT NOT NULL, request TEXT NOT NULL, "plan" TEXT NOT NULL, result TEXT NOT NULL, PRIMARY KEY (id));
INSERT INTO "runs" VALUES(1,'done','c0c1baf2fa65372c83bc5781a31d3ee0bceb37e7917317f33a92825fe5367189',0,'','2026-12-25T08:14:45+00:00','2026-12-25T08:14:45+00:00','A distance','{"key":"key"}','null','null');
CREATE TABLE steps (serial INTEGER NOT NULL, run INTEGER NOT NULL, name TEXT NOT NULL, outcome TEXT NOT NULL, component_id TEXT NOT NULL, PRIMARY KEY (serial), FOREIGN KEY(run) REFERENCES runs (id));
INSERT INTO "steps" VALUES(1,1,'step','created','distance@1.0.0');
CREATE TABLE suites (serial INTEGER NOT NULL, component INTEGER NOT NULL, author TEXT NOT NULL, pins TEXT NOT NULL, code TEXT NOT NULL, PRIMARY KEY (serial), FOREIGN KEY(component) REFERENCES components (serial));
INSERT INTO "suites" VALUES(1,1,'model','[]','def test_it(): ...');
INSERT INTO "suites" VALUES(2,2,'model','[]','def test_it(): ...');
INSERT INTO "suites" VALUES(4,4,'model','[]','def test_it(): ...');
CREATE TABLE terms (term TEXT NOT NULL, components INTEGER NOT NULL, PRIMARY KEY (term))
 WITHOUT ROWID

;
INSERT INTO "terms" VALUES('',2);
INSERT INTO "terms" VALUES('def',2);
INSERT INTO "terms" VALUES('distanc',1);
INSERT INTO "terms" VALUES('measur',1);
INSERT INTO "terms" VALUES('pass',2);
INSERT INTO "terms" VALUES('point',1);
INSERT INTO "terms" VALUES('межд',1);
INSERT INTO "terms" VALUES('расст',1);
INSERT INTO "terms" VALUES('точк',1);
CREATE TABLE toolcrib_format (format INTEGER NOT NULL, oldest_reader TEXT NOT NULL, oldest_writer TEXT NOT NULL);
INSERT INTO "toolcrib_format" VALUES(1,'0.1.0','0.1.0');
CREATE TABLE turns (id INTEGER NOT NULL, conversation INTEGER NOT NULL, role TEXT NOT NULL, at TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (id), FOREIGN KEY(conversation) REFERENCES conversations (id));
INSERT INTO "turns" VALUES(1,1,'user','2026-12-25T08:14:45+00:00','{"text":"hello"}');
CREATE TABLE vectors (component INTEGER NOT NULL, embedder TEXT NOT NULL, vector BLOB NOT NULL, PRIMARY KEY (component, embedder), FOREIGN KEY(component) REFERENCES components (serial));
CREATE TABLE verifications (serial INTEGER NOT NULL, component INTEGER NOT NULL, facts TEXT NOT NULL, PRIMARY KEY (serial), FOREIGN KEY(component) REFERENCES components (serial));
INSERT INTO "verifications" VALUES(1,1,'{"passed":true,"user_tested":false,"tests":1,"python":"3.11.0","sandbox":"limits","coverage":null,"mutants":0,"mutants_killed":0,"report":"","at":"2026-12-25T08:14:45+00:00"}');
INSERT INTO "verifications" VALUES(2,2,'{"passed":true,"user_tested":false,"tests":1,"python":"3.11.0","sandbox":"limits","coverage":null,"mutants":0,"mutants_killed":0,"report":"","at":"2026-12-25T08:14:45+00:00"}');
INSERT INTO "verifications" VALUES(4,4,'{"passed":true,"user_tested":false,"tests":1,"python":"3.11.0","sandbox":"limits","coverage":null,"mutants":0,"mutants_killed":0,"report":"","at":"2026-12-25T08:14:45+00:00"}');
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
COMMIT;
