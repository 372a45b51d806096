"""Opening the SQLite file: creating it with private permissions, migrating it, or opening it read-only."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator

from sight.errors import VisionError
from sight.store.migrations import MIGRATIONS

FILE_NAME = "store.sqlite3"
LOCK_WAIT_SECONDS = 10


class StoreError(VisionError):
    """The store cannot be read or written."""

    exit_code = 2


class Database:
    """One lazily opened connection. Callers must not use it from two threads at once."""

    def __init__(self, home: str) -> None:
        self.home = os.path.abspath(home)
        self.path = os.path.join(self.home, FILE_NAME)
        self._connection: sqlite3.Connection | None = None
        self._read_only = False

    def exists(self) -> bool:
        return self._connection is not None or os.path.exists(self.path)

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Yields the connection without starting a transaction. Failures are raised as StoreError."""
        try:
            yield self._connection or self._open()
        except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
            raise self._explain(error) from None

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that holds the write lock. A nested one is a savepoint and rolls back separately."""
        with self.reading() as connection:
            if self._read_only:
                self.close()  # reopen next time: the file may have changed or become writable
                raise self._unwritable("it is read-only here")
            with _transaction(connection):
                yield connection

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"the store {self.path} is damaged ({cause}) and is left as it is",
            "Move it away to start a new one.",
        )

    def _open(self) -> sqlite3.Connection:
        if not os.path.exists(self.path):
            os.makedirs(self.home, 0o700, exist_ok=True)
            # SQLite gives its side files the permissions of this one.
            with contextlib.suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        self._read_only = not os.access(self.path, os.W_OK)
        if not self._read_only:
            try:
                self._connection = self._connect(self.path)
                return self._connection
            except sqlite3.OperationalError as error:
                # A sandbox may forbid writing although the permissions allow it.
                if not any(sign in str(error) for sign in ("unable to open", "readonly")):
                    raise
                self._read_only = True
        self._connection = self._connect(self._read_only_uri())
        return self._connection

    def _read_only_uri(self) -> str:
        from urllib.parse import quote

        # Without a write-ahead log the file is complete, and `immutable` reads it without creating one.
        has_log = os.path.exists(self.path + "-wal")
        return f"file:{quote(os.fsencode(self.path))}?{'mode=ro' if has_log else 'immutable=1'}"

    def _connect(self, target: str) -> sqlite3.Connection:
        connection = sqlite3.connect(
            target, LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=self._read_only
        )
        try:
            if self._version(connection) < len(MIGRATIONS):
                self._migrate(connection)
            # With a write-ahead log this syncs once on closing, not at each commit, and still
            # leaves a consistent store after a power cut.
            connection.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            connection.close()
            raise
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if not 0 <= version <= len(MIGRATIONS):
            raise StoreError(
                f"the store {self.path} is from a newer release (format {version}) and is left untouched",
                "Update this skill, or set VISION_HOME to another folder.",
            )
        return version

    def _migrate(self, connection: sqlite3.Connection) -> None:
        _enable_wal(connection)
        with _transaction(connection):
            # Another process may have done the work while this one waited for the lock.
            for step in MIGRATIONS[self._version(connection) :]:
                for statement in step:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _explain(self, error: Exception) -> StoreError:
        cause = getattr(error, "strerror", None) or str(error)
        if "locked" in cause:
            return StoreError(f"the store {self.path} is locked by another process", "Try again later.")
        if "no such module" in cause:
            return StoreError(
                f"this Python's SQLite ({sqlite3.sqlite_version}) lacks FTS5, which the store needs",
                "Use another build of Python.",
            )
        if type(error) in (sqlite3.DatabaseError, json.JSONDecodeError) or "no such" in cause:
            return self.damaged(cause)
        return self._unwritable(cause)

    def _unwritable(self, cause: str) -> StoreError:
        return StoreError(
            f"cannot use the store {self.path}: {cause}", "Set VISION_HOME to a writable folder."
        )


def _enable_wal(connection: sqlite3.Connection) -> None:
    """Retries, because SQLite does not wait for this lock when several processes start at once."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.005)


@contextlib.contextmanager
def _transaction(connection: sqlite3.Connection) -> Iterator[None]:
    nested = connection.in_transaction
    connection.execute("SAVEPOINT part" if nested else "BEGIN IMMEDIATE")
    try:
        yield
        connection.execute("RELEASE part" if nested else "COMMIT")
    except BaseException:
        with contextlib.suppress(sqlite3.Error):  # a full disk has rolled back already
            for statement in ("ROLLBACK TO part", "RELEASE part") if nested else ("ROLLBACK",):
                connection.execute(statement)
        raise


def now() -> int:
    return time.time_ns() // 1000


def storable(text: str) -> str:
    """SQLite refuses the lone surrogates of an undecodable file name or a broken reply."""
    return text.encode("utf-8", "backslashreplace").decode()


def to_json(value: object) -> str:
    return storable(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
