"""The store's tables. A release only ever appends to MIGRATIONS: step N takes version N to N + 1."""

# Every start parses this schema again, so it stays small. Times are microseconds since 1970.
_VERSION_1 = (
    # `bytes` is the size of the picture's file, or 0 when none is kept.
    "CREATE TABLE images (id TEXT PRIMARY KEY, name TEXT, width INT, height INT, bytes INT, seen INT)"
    " WITHOUT ROWID",
    "CREATE INDEX kept_pictures ON images (seen) WHERE bytes > 0",
    "CREATE TABLE usage (picture_bytes INT)",
    "INSERT INTO usage VALUES (0)",
    # Requests to the model: both the cache and the trace.
    "CREATE TABLE calls (id INTEGER PRIMARY KEY, key TEXT, reusable INT, at INT, body TEXT)",
    "CREATE INDEX calls_by_key ON calls (key, reusable)",
    # Answers (no schema) and records as they now stand. The time is the row id, here and in `words`,
    # so that a search can filter and sort by time without leaving the full-text index.
    "CREATE TABLE entries (at INTEGER PRIMARY KEY, key TEXT UNIQUE, image TEXT, schema TEXT, body TEXT)",
    "CREATE VIRTUAL TABLE words USING fts5 (text, kind, tokenize = 'porter unicode61')",
    # The images that a call or an entry is about.
    "CREATE TABLE mentions (image TEXT, key TEXT, PRIMARY KEY (image, key)) WITHOUT ROWID",
    # A record is merged from each distinct reading of the image and from the user's decisions.
    "CREATE TABLE readings (id INTEGER PRIMARY KEY, image TEXT, schema TEXT, digest TEXT, at INT,"
    " record TEXT, checks TEXT, UNIQUE (image, schema, digest))",
    "CREATE TABLE decisions (image TEXT, field TEXT, body TEXT, PRIMARY KEY (image, field)) WITHOUT ROWID",
    "CREATE TABLE memos (key TEXT PRIMARY KEY, value TEXT, image TEXT, at INT)",
)

MIGRATIONS: list[tuple[str, ...]] = [_VERSION_1]
