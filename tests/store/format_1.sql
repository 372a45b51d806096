-- A store of format 1, as the first release wrote it.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
CREATE TABLE images (id TEXT PRIMARY KEY, name TEXT, width INT, height INT, bytes INT, seen INT) WITHOUT ROWID;
CREATE INDEX kept_pictures ON images (seen) WHERE bytes > 0;
CREATE TABLE usage (picture_bytes INT);
CREATE TABLE calls (id INTEGER PRIMARY KEY, key TEXT, reusable INT, at INT, body TEXT);
CREATE INDEX calls_by_key ON calls (key, reusable);
CREATE TABLE entries (at INTEGER PRIMARY KEY, key TEXT UNIQUE, image TEXT, schema TEXT, body TEXT);
CREATE VIRTUAL TABLE words USING fts5 (text, kind, tokenize = 'porter unicode61');
CREATE TABLE mentions (image TEXT, key TEXT, PRIMARY KEY (image, key)) WITHOUT ROWID;
CREATE TABLE readings (id INTEGER PRIMARY KEY, image TEXT, schema TEXT, digest TEXT, at INT, record TEXT, checks TEXT, UNIQUE (image, schema, digest));
CREATE TABLE decisions (image TEXT, field TEXT, body TEXT, PRIMARY KEY (image, field)) WITHOUT ROWID;
CREATE TABLE memos (key TEXT PRIMARY KEY, value TEXT, image TEXT, at INT);
INSERT INTO images (id, name, width, height, bytes, seen) VALUES ('img-ca978112ca1b', 'a.png', 640, 480, 5, 1798228114406803);
INSERT INTO usage (picture_bytes) VALUES (5);
INSERT INTO calls (id, key, reusable, at, body) VALUES (1, 'key', 1, 1798228114407155, '{"stage":"ask","prompt":"What is it?","views":[],"notes":[],"reply":{"text":"A taxi 发票."},"error":null,"seconds":0.5,"images":["img-ca978112ca1b"]}');
INSERT INTO entries (at, key, image, schema, body) VALUES (1798228114407482, 'e441c9633dc3f319cb0f58cc', 'img-ca978112ca1b', NULL, '{"images":["img-ca978112ca1b"],"source":"a.png","question":"What is it?","mode":null,"model":"m","text":"A taxi 发票.","earlier":[]}');
INSERT INTO entries (at, key, image, schema, body) VALUES (1798228114409274, '8e36e0e2c1543e3422329a9b', 'img-3e23e8160039', 'receipt', '{"image":"img-3e23e8160039","source":"b","schema":"receipt","model":"test-model","fields":{"total":{"value":"80.90","text":"RM80.90","status":"verified","box":null,"confidence":0.9,"reason":null,"confirmed":true}},"items":[],"summary":"A receipt.","uncertainty":[]}');
INSERT INTO words (rowid, text, kind) VALUES (1798228114407482, 'a taxi  发  票 .
what is it?
a.png', 'answer');
INSERT INTO words (rowid, text, kind) VALUES (1798228114409274, ' 80 . 90 
rm 80 . 90 
a receipt.
b
receipt', 's726563656970740');
INSERT INTO mentions (image, key) VALUES ('img-3e23e8160039', '8e36e0e2c1543e3422329a9b');
INSERT INTO mentions (image, key) VALUES ('img-ca978112ca1b', 'e441c9633dc3f319cb0f58cc');
INSERT INTO mentions (image, key) VALUES ('img-ca978112ca1b', 'key');
INSERT INTO readings (id, image, schema, digest, at, record, checks) VALUES (1, 'img-3e23e8160039', 'receipt', '8059f6168ad1b517f926f4c9', 1798228114408305, '{"image":"img-3e23e8160039","source":"b","schema":"receipt","model":"test-model","fields":{"total":{"value":"30.90","text":"30.90","status":"verified","box":null,"confidence":0.9,"reason":null}},"items":[],"summary":"A receipt.","uncertainty":[]}', '[{"check":"total is a number","passed":true,"detail":""}]');
INSERT INTO readings (id, image, schema, digest, at, record, checks) VALUES (2, 'img-3e23e8160039', 'receipt', '33626b1277e7811d7edcf283', 1798228114409274, '{"image":"img-3e23e8160039","source":"b","schema":"receipt","model":"test-model","fields":{"total":{"value":"80.90","text":"RM80.90","status":"verified","box":null,"confidence":0.9,"reason":null}},"items":[],"summary":"A receipt.","uncertainty":[]}', '[]');
INSERT INTO decisions (image, field, body) VALUES ('img-3e23e8160039', 'total', '{"value":"80.90","at":1798228114414006}');
INSERT INTO memos (key, value, image, at) VALUES ('memo', 'value', NULL, 1798228114408150);
