"""The erasure ledger: whose data trained which release, as keyed hashes in an SQLite file."""

from __future__ import annotations

import hmac
import json
import logging
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from decimal import Decimal
from pathlib import Path

from reportgen.errors import InputError
from reportgen.record.manifest import sha256
from reportgen.record.signatures import read_key_file
from reportgen.record.writing import check_outside_packs
from reportgen.spec import Spec
from reportgen.text.values import as_text, match_key

log = logging.getLogger("reportgen")

KEY_VARIABLE = "REPORTGEN_LEDGER_KEY"
SHORTEST_KEY = 32
_APPLICATION = int.from_bytes(b"rgl1")
_WAIT_SECONDS = 600
_HASH_BYTES = 16
_WHOLE_NUMBER = re.compile(r"\+?(-?)0*(\d+)(\.0*)?")
_GROUPED = re.compile(r"\d{1,3}([\s,.'’])\d{3}(\1\d{3})*|\d\d?(,\d\d)+,\d{3}")
_EXPONENT = re.compile(r"\d(\.\d+)?e\+\d\d?")
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){4}[0-9a-f]{8}")
# Releases that were trained on the same people share a cohort, so a rebuild adds a row and not a table's worth.
_TABLES = (
    "CREATE TABLE key_check (digest BLOB NOT NULL)",
    "CREATE TABLE cohorts (cohort INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE)",
    "CREATE TABLE people (cohort INTEGER, person BLOB, PRIMARY KEY (cohort, person)) WITHOUT ROWID",
    "CREATE TABLE entries (digest TEXT PRIMARY KEY, cohort INTEGER NOT NULL, built TEXT NOT NULL, about TEXT NOT NULL)",
)


def spelling(identifier: object) -> str:
    """One spelling however an id was stored. Where that is in doubt it errs towards a match, never towards a miss."""
    if isinstance(identifier, bytes):
        text = identifier.decode(errors="replace")
        identifier = text if text.isascii() and text.isprintable() else identifier.hex()
    text = match_key(identifier)
    if _UUID.fullmatch(text):
        text = text.replace("-", "")
    elif _EXPONENT.fullmatch(text):  # As R writes 100000.
        text = match_key(f"{Decimal(text):f}")
    elif _GROUPED.fullmatch(typed := as_text(identifier)):
        text = re.sub(r"\D", "", typed)
    return _unpadded(text)


def _unpadded(text: str) -> str:
    return number[1] + number[2] if (number := _WHOLE_NUMBER.fullmatch(text)) else text


def _spellings(identifier: object) -> set[str]:
    """With those under which the first release stored an id, by whether it read the column as text or as numbers."""
    typed = as_text(identifier)
    earlier = (typed, typed.replace(",", "."), re.sub(r"[\s,'’$€£¥]", "", typed))
    return {spelling(identifier), *(_unpadded(match_key(each)) for each in earlier)}


@dataclass(frozen=True, kw_only=True)
class Release:
    title: str
    release: str
    model: str | None
    """The model's SHA-256."""
    id_column: str
    rows_without_id: int
    retraining_policy: str | None


@dataclass(frozen=True, kw_only=True)
class Recorded(Release):
    entry: str
    """The digest that the release's pack holds."""
    built: str


@dataclass(frozen=True)
class Entry:
    release: Release
    people: list[bytes] = field(repr=False)
    cohort: str
    digest: str


@dataclass(frozen=True)
class Erasure:
    affected: dict[str, list[Recorded]]
    """For each id asked about, the releases that were trained on it."""
    searched: list[Recorded]
    policy_today: str | None = None
    """The retraining policy in the spec, if one was given. Each release keeps the one that it was built under."""


@dataclass(frozen=True)
class Ledger:
    path: Path
    key: bytes = field(repr=False)

    @classmethod
    def at(cls, path: Path, key_file: Path | None) -> Ledger:
        key = (read_key_file(key_file) if key_file else os.fsencode(os.environ.get(KEY_VARIABLE, ""))).strip()
        if len(key) < SHORTEST_KEY:
            raise InputError(
                f"The ledger needs a secret key of at least {SHORTEST_KEY} characters, and {key_file or KEY_VARIABLE} "
                f"{'holds a shorter one' if key else 'holds none'}. For a new ledger, `openssl rand -hex 32` makes one."
            )
        return cls(path, key)

    def _hash(self, purpose: str, text: str) -> bytes:
        return hmac.digest(self.key, f"{purpose}:{text}".encode(errors="surrogatepass"), "sha256")

    def _person(self, spelt: str) -> bytes:
        return self._hash("person", spelt)[:_HASH_BYTES]

    def entry(self, release: Release, ids: Iterable[object]) -> Entry:
        """The digest depends on nothing else in the ledger, so a repeated build gives the same one."""
        people = sorted({self._person(spelling(each)) for each in ids})
        cohort = sha256(b"".join(people))
        return Entry(release, people, cohort, self._hash("entry", cohort + json.dumps(asdict(release))).hex())

    def check(self, pack: Path | None) -> None:
        """Fail before a long build and not after it."""
        check_outside_packs(self.path)
        if pack and self.path.resolve().is_relative_to(pack.resolve()):
            raise InputError(f"The ledger {self.path} would be inside the pack, which is forwarded. Put it elsewhere.")
        if not self.path.parent.is_dir():
            raise InputError(f"The ledger's folder {self.path.parent} does not exist. Mount or make it.")
        if self.path.exists():
            with self._transaction("rw") as database:
                self._is_started(database)

    def add(self, entry: Entry, built: str) -> None:
        """One transaction: builds take turns, and one that is killed leaves the ledger as it was."""
        with self._transaction("rwc") as database:
            if not self._is_started(database):
                log.warning("Starting a new ledger at %s. Keep it and its key: neither can be made again.", self.path)
                for statement in (*_TABLES, f"PRAGMA application_id = {_APPLICATION}"):
                    database.execute(statement)
                database.execute("INSERT INTO key_check VALUES (?)", [self._hash("key", "")])
            is_new = database.execute("INSERT OR IGNORE INTO cohorts (digest) VALUES (?)", [entry.cohort]).rowcount
            (cohort,) = database.execute("SELECT cohort FROM cohorts WHERE digest = ?", [entry.cohort]).fetchone()
            if is_new:
                database.executemany("INSERT INTO people VALUES (?, ?)", ((cohort, each) for each in entry.people))
            row = entry.digest, cohort, built, json.dumps(asdict(entry.release))
            database.execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", row)

    def search(self, ids: Iterable[object]) -> Erasure:
        if not self.path.is_file():
            raise InputError(f"There is no ledger at {self.path}, so nothing was searched. Check its path.")
        with self._transaction("rw") as database:
            if not self._is_started(database):
                raise InputError(f"{self.path} records no release, so nothing was searched. Check its path.")
            rows = database.execute("SELECT digest, cohort, built, about FROM entries ORDER BY built, rowid").fetchall()
            entries = [
                (cohort, Recorded(**json.loads(about), entry=digest, built=built))
                for digest, cohort, built, about in rows
            ]
            affected = {}
            for each in ids:
                query = "SELECT cohort FROM cohorts CROSS JOIN people USING (cohort) WHERE person = ?"
                hashes = map(self._person, _spellings(each))
                found = {cohort for person in hashes for (cohort,) in database.execute(query, [person])}
                affected[str(each)] = [recorded for cohort, recorded in entries if cohort in found]
        return Erasure(affected, [recorded for _, recorded in entries])

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection]:
        """Even a search opens the file for writing if it may, so that SQLite can undo a killed build's work."""
        address = f"{self.path.resolve().as_uri()}?mode={mode}"
        try:
            with closing(sqlite3.connect(address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)) as database:
                database.execute("BEGIN IMMEDIATE" if mode == "rwc" else "BEGIN")
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot use the ledger {self.path}: {error}. Check its path and permissions, or restore it."
            ) from None

    def _is_started(self, database: sqlite3.Connection) -> bool:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
            raise InputError(f"{self.path} is a database, but not a ledger. Check its path.")
        if database.execute("SELECT digest FROM key_check").fetchone() != (self._hash("key", ""),):
            raise InputError(f"This is not the key of the ledger {self.path}. Use the key that started it.")
        return True


def ledger_of(spec: Spec, folder: Path, key_file: Path | None = None) -> Ledger | None:
    if spec.ledger is None:
        return None
    named = folder / spec.ledger.key_file if spec.ledger.key_file else None
    return Ledger.at(folder / spec.ledger.path, key_file or named)
