"""Every request made for one output, and its reply: an SQLite file beside that output.

A request is entered before it is sent, at the most that it can cost, and corrected when its reply
comes. So after a kill the total is never too low, and no reply that came is lost.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from usm.errors import UsmError
from usm.hashing import derive_seed
from usm.labeling.failures import Failure
from usm.labeling.prompt import Prompt
from usm.labeling.replies import Reply
from usm.labeling.usage import Usage
from usm.storage.migrations import without_secrets
from usm.storage.output import Output

FORMAT_VERSION = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE teacher (model TEXT NOT NULL, instruction TEXT NOT NULL, examples TEXT NOT NULL);
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    problem INTEGER NOT NULL,  -- a hash of its text
    reply_tokens INTEGER NOT NULL,  -- the most that the reply was allowed
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    is_measured INTEGER NOT NULL DEFAULT 0,  -- whether the server gave those two counts
    reply TEXT,
    is_cut_off INTEGER NOT NULL DEFAULT 0,
    failure TEXT
);
CREATE INDEX by_problem ON requests (problem);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_TOTALS = "SELECT count(*), total(input_tokens), total(output_tokens) FROM requests"


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    @property
    def has_replies(self) -> bool:
        return bool(self._run("SELECT 1 FROM requests WHERE reply NOT NULL LIMIT 1").fetchone())

    def teacher(self) -> tuple[str, Prompt]:
        """The model and the prompt that the replies came from."""
        model, instruction, examples = self._run("SELECT * FROM teacher").fetchone()
        return model, Prompt(tuple(map(tuple, json.loads(examples))), instruction)

    def set_teacher(self, model: str, prompt: Prompt) -> None:
        values = (model, prompt.instruction, json.dumps(prompt.examples))
        self._run("DELETE FROM teacher")
        self._run("INSERT INTO teacher VALUES (?, ?, ?)", values)

    def begin(self, text: str, reply_tokens: int, most: Usage) -> int:
        """Enter a request that is about to be sent, and return its number."""
        entered = self._run(
            "INSERT INTO requests (problem, reply_tokens, input_tokens, output_tokens) "
            "VALUES (?, ?, ?, ?)",
            (derive_seed(text), reply_tokens, most.input_tokens, most.output_tokens),
        )
        assert entered.lastrowid
        return entered.lastrowid

    def end(self, request: int, used: Usage, is_measured: bool, result: Reply | Failure) -> None:
        """A request that was never sent is deleted."""
        if not used.requests:
            self._run("DELETE FROM requests WHERE id = ?", (request,))
            return
        outcome = (*result, None) if isinstance(result, Reply) else (None, False, result.reason)
        self._run(
            "UPDATE requests SET input_tokens = ?, output_tokens = ?, is_measured = ?, "
            "reply = ?, is_cut_off = ?, failure = ? WHERE id = ?",
            (used.input_tokens, used.output_tokens, is_measured, *outcome, request),
        )

    def replies(self, text: str, reply_tokens: int) -> list[Reply]:
        """Return a problem's replies, except those cut off at a cap below `reply_tokens`.

        Empty replies are left out too: earlier releases stored a server's failures that way.
        """
        found = self._run(
            "SELECT reply, is_cut_off FROM requests WHERE problem = ? AND reply NOT NULL "
            "AND NOT (is_cut_off AND reply_tokens < ?) ORDER BY id",
            (derive_seed(text), reply_tokens),
        )
        return [Reply(text, bool(is_cut)) for text, is_cut in found if is_cut or text.strip()]

    def failure(self, text: str) -> str | None:
        """Why the problem's last request failed, if it did."""
        last = self._run(
            "SELECT failure FROM requests WHERE problem = ? ORDER BY id DESC", (derive_seed(text),)
        ).fetchone()
        return without_secrets(last[0]) if last else None

    def spent(self) -> Usage:
        return Usage(*map(int, self._run(_TOTALS).fetchone()))

    def spent_on(self, text: str) -> Usage:
        totals = self._run(f"{_TOTALS} WHERE problem = ?", (derive_seed(text),))
        return Usage(*map(int, totals.fetchone()))

    def unmeasured(self) -> int:
        """Count the requests that are charged their worst case, since the server gave no count."""
        query = "SELECT count(*) FROM requests WHERE NOT is_measured AND input_tokens"
        return int(self._run(query).fetchone()[0])

    def highest_cap(self) -> int:
        """The highest cap among the requests whose reply was not cut off."""
        query = "SELECT max(reply_tokens) FROM requests WHERE reply NOT NULL AND NOT is_cut_off"
        return self._run(query).fetchone()[0] or 0

    def longest(self) -> tuple[int, int]:
        """The most tokens that the server has counted in a prompt, and in a reply."""
        query = "SELECT max(input_tokens), max(output_tokens) FROM requests WHERE is_measured"
        prompt, reply = self._run(query).fetchone()
        return prompt or 0, reply or 0


@contextmanager
def open_journal(out: Output, *, create: bool) -> Iterator[Journal]:
    """Hold the output's journal, and keep other commands out. The lock ends with the process."""
    if not out.is_local:
        raise UsmError(f"--out {out}: its journal needs a local disk. Write there, then copy it.")
    path = Path(f"{out.address}.journal")
    if not (out.force or path.exists()) and out.exists() and out.read():
        raise UsmError(
            f"{out} exists without {path.name}, so its labels cannot be written again. Choose "
            "another --out, or add --force."
        )
    try:
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
        address = path if create or path.exists() else ":memory:"
        with closing(sqlite3.connect(address, timeout=0.5, isolation_level=None)) as database:
            _prepare(database, path)
            yield Journal(database)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise UsmError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from error
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise UsmError(
                f"Another command is labeling into {out}. Wait, or choose another --out."
            ) from error
        raise UsmError(
            f"Cannot use {path}: {error}. Check the disk, restore the file, or change --out."
        ) from error


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise UsmError(f"{path} was written by a newer usm. Upgrade usm to open it.")
    if not version and database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise UsmError(f"{path} was not written by usm. Move it, or choose another --out.")
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
    if not version:
        database.executescript(_SCHEMA)
