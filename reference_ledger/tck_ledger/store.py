"""The SQLite file: opening it safely, and transactions that commit whole or not at all."""

import os
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Literal, Self

from tck_ledger.errors import InvalidError, LedgerError, StoreError

APPLICATION_ID = int.from_bytes(b"tckL")
SCHEMA_VERSION = 1

# A mutation changes a few bytes in each of three b-trees, and every page that it touches is
# written whole. Small pages keep that close to what a single-row update writes.
PAGE_SIZE = 1024
CHECKPOINT_PAGES = 2000

HISTORY = (
    "id IN (WITH RECURSIVE chain(id) AS (SELECT last_event FROM tasks WHERE id = :task"
    " UNION SELECT previous FROM events JOIN chain USING (id)) SELECT id FROM chain)"
)
"""An SQL condition that picks the events of `:task`."""

Durability = Literal["full", "normal"]


class Transaction:
    """A reusable context. It is a class because a generator would cost a tenth of a claim."""

    def __init__(
        self, db: sqlite3.Connection, lock: threading.Lock, path: Path, begin: str
    ) -> None:
        self._db, self._lock, self._path, self._begin = db, lock, path, begin

    def __enter__(self) -> sqlite3.Connection:
        self._lock.acquire()
        try:
            self._db.execute(self._begin)
        except BaseException as error:
            self._abort(error)
            raise
        return self._db

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            self._abort(error)
            return
        try:
            self._db.execute("COMMIT")
        except BaseException as failed:
            self._abort(failed)
            raise
        self._lock.release()

    def _abort(self, error: BaseException) -> None:
        try:
            self._db.rollback()
        finally:
            self._lock.release()
        if isinstance(error, sqlite3.Error):
            raise _explain(error, self._path) from error
        if isinstance(error, UnicodeEncodeError):
            raise InvalidError("the text is not valid Unicode") from error
        if isinstance(error, OverflowError):
            raise InvalidError("a number is too large") from error


class Store:
    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        durability: Durability = "full",
        busy_timeout: float = 60.0,
    ) -> None:
        """Open the ledger at `path`, creating it if there is none."""
        if durability not in ("full", "normal"):
            raise InvalidError(f"durability is 'full' or 'normal', not {durability!r}")
        self.path = Path(path).resolve()
        try:
            self._db = _open(self.path, durability, busy_timeout)
        except sqlite3.Error as error:
            raise _explain(error, self.path) from error
        except OSError as error:
            raise StoreError(f"cannot open {self.path}: {error.strerror}") from error
        lock = threading.Lock()
        # IMMEDIATE waits its turn for the write lock. A deferred upgrade would fail at once.
        self._write = Transaction(self._db, lock, self.path, "BEGIN IMMEDIATE")
        self._read = Transaction(self._db, lock, self.path, "BEGIN")

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def log(
    db: sqlite3.Connection,
    now: float,
    task: int | None,
    kind: str,
    agent: str | None,
    data: str,
    change: str = "",
    arguments: tuple[object, ...] = (),
) -> None:
    """Append an event, and apply the SQL assignments in `change` to the task that it is about."""
    db.execute(
        "INSERT INTO events VALUES"
        " (NULL, ?1, ?2, ?3, ?4, ?5, (SELECT last_event FROM tasks WHERE id = ?2))",
        (now, task, kind, agent, data),
    )
    db.execute(
        f"UPDATE tasks SET {change}{change and ','} last_event = last_insert_rowid() WHERE id = ?",
        (*arguments, task),
    )


def _open(path: Path, durability: Durability, timeout: float) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and Path(f"{path}-wal").exists():
        # Closing a writable connection would fold a stranger's log into their file.
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout, uri=True)) as peek:
            _is_blank(peek, path)
    db = sqlite3.connect(path, timeout, isolation_level=None, check_same_thread=False)
    try:
        blank = _is_blank(db, path)
        db.execute(f"PRAGMA synchronous = {durability}")
        db.execute("PRAGMA temp_store = MEMORY")
        db.execute(f"PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}")
        if blank:
            db.execute(f"PRAGMA page_size = {PAGE_SIZE}")
        _use_wal(db, timeout)
        if blank:
            _create(db, path)
    except BaseException:
        db.close()
        raise
    return db


def _is_blank(db: sqlite3.Connection, path: Path) -> bool:
    """Whether the file has yet to become a ledger. Raises if it is anything else."""
    application, version, objects = db.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    # SQLite takes a file of one byte for an empty database.
    if (application, version, objects) == (0, 0, 0) and path.stat().st_size != 1:
        return True
    if application != APPLICATION_ID or version < 1:
        raise _foreign(path)
    if version > SCHEMA_VERSION:
        raise StoreError(
            f"{path} has schema version {version}, and this release reads up to "
            f"{SCHEMA_VERSION}. It was left untouched; upgrade harness-tck to open it."
        )
    return False


def _use_wal(db: sqlite3.Connection, timeout: float) -> None:
    # SQLite does not apply its busy timeout to this switch, which racing creators all attempt.
    for _ in range(int(timeout * 100)):
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.01)
    db.execute("PRAGMA journal_mode = WAL")


def _create(db: sqlite3.Connection, path: Path) -> None:
    db.execute("BEGIN IMMEDIATE")
    if _is_blank(db, path):
        # `executescript` would commit first, and give up the lock that settles who creates.
        for statement in Path(__file__).with_name("schema.sql").read_text().split(";\n"):
            db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
    db.execute("COMMIT")


def _foreign(path: Path) -> StoreError:
    return StoreError(f"{path} is not a task ledger. It was left untouched.")


def _explain(error: sqlite3.Error, path: Path) -> LedgerError:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_NOTADB:
            return _foreign(path)
        case sqlite3.SQLITE_FULL:
            problem = "the disk is full. This change was not made; earlier ones are safe"
        case sqlite3.SQLITE_IOERR:
            problem = (
                "the disk refused a read or write, as it does when it is full or over quota. "
                "Earlier changes are safe"
            )
        case sqlite3.SQLITE_BUSY:
            problem = "another process has kept a transaction open too long. Nothing was changed"
        case sqlite3.SQLITE_CORRUPT:
            problem = "the file is damaged. Restore it from a backup"
        case _:
            problem = str(error)
    return StoreError(f"cannot use {path}: {problem}.")
