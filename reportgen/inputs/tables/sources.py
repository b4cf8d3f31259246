"""From a path or address to a table's bytes, unpacked and within the size limits."""

import bz2
import gzip
import hashlib
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa

from reportgen.charsets import encoding_of
from reportgen.errors import listing, suggest
from reportgen.inputs.tables.base import Step, check_size, refusal
from reportgen.spec.tables import TableOptions

# Real tables shrink 5 to 30 times. The ratio stops a runaway archive long before the size limit would.
MAX_EXPANSION = 200
EXPANSION_ALLOWANCE = 50_000_000

_DECOMPRESSORS: dict[str, Callable[[io.BytesIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda packed: pa.CompressedInputStream(packed, "zstd"),
}


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def public_name(options: TableOptions) -> str:
    """A name fit for the pack: no folder, host, login or query."""
    if options.frame:
        return "a data frame"
    if options.table:
        return options.table
    place = unquote(urlsplit(options.url).path.partition(";")[0]) if options.url else str(options.path)
    name = PurePosixPath(place.replace("\\", "/")).name or "table"
    return f"{PurePosixPath(options.member).name} in {name}" if options.member else name


def locate(options: TableOptions, folder: Path) -> Path:
    path = folder / Path(str(options.path)).expanduser()
    if not path.is_file() and not path.is_dir():
        nearby = sorted(entry.name for entry in path.parent.iterdir()) if path.parent.is_dir() else []
        hint = suggest(path.name, nearby) if nearby else "Paths start at the spec's folder."
        raise refusal(f"there is no file at {path}. {hint}", "path")
    return path


def check_pin(found: str, options: TableOptions) -> str:
    if options.sha256 not in (None, found):
        raise refusal(f"its SHA-256 is {found}, but `sha256` is {options.sha256}.", "sha256")
    return found


def load_bytes(options: TableOptions, folder: Path) -> tuple[bytes, str, str]:
    """The unpacked content, its file name, and the SHA-256 of the file as stored."""
    if options.url:
        from reportgen.inputs.tables.download import fetch

        content = fetch(options.url, str(options.sha256))
    else:
        path = locate(options, folder)
        check_size(path.stat().st_size, "path")
        content = path.read_bytes()
    sha256 = check_pin(hashlib.sha256(content).hexdigest(), options)
    name = public_name(options.model_copy(update={"member": None}))
    try:
        if options.member or suffix_of(name) == ".zip":
            content, name = _unzip(content, options.member)
        if suffix_of(name) in _DECOMPRESSORS:
            content, name = _decompress(content, suffix_of(name)), PurePosixPath(name).stem
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise refusal(f"it cannot be unpacked ({error}). Is it damaged, encrypted or wrongly named?") from None
    return content, name, sha256


def check_expansion(packed: int, unpacked: int) -> None:
    check_size(unpacked)
    if unpacked > max(EXPANSION_ALLOWANCE, MAX_EXPANSION * packed):
        raise refusal(f"it unpacks to over {MAX_EXPANSION} times its size, which is the limit. Unpack it first.")


def _decompress(content: bytes, suffix: str) -> bytes:
    if suffix == ".gz" and content.startswith(b"\x1f\x8b") and len(content) > 1 << 20:
        # A gzip file ends with its unpacked size, unless it was cut short.
        stated = int.from_bytes(content[-4:], "little")
        if stated < MAX_EXPANSION * len(content):
            check_size(stated)
    packed, unpacked = io.BytesIO(content), io.BytesIO()
    with _DECOMPRESSORS[suffix](packed) as stream:
        while block := stream.read(1 << 20):
            unpacked.write(block)
            check_expansion(packed.tell(), unpacked.tell())
    return unpacked.getvalue()


def _unzip(content: bytes, member: str | None) -> tuple[bytes, str]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
        if member is None and len(names) != 1:
            raise refusal(f"the archive holds {listing(names)}. Name the table with `member`.", "member")
        wanted = member or names[0]
        name = wanted if wanted in names else next((name for name in names if wanted.startswith(f"{name}/")), None)
        if name is None:
            raise refusal(f"the archive has no {wanted!r}. {suggest(wanted, names)}", "member")
        entry = archive.getinfo(name)
        check_expansion(entry.compress_size, entry.file_size)
        with archive.open(entry) as stream:
            content = stream.read(entry.file_size + 1)
    if name != wanted:
        return _unzip(content, wanted.removeprefix(f"{name}/"))
    if suffix_of(name) == ".zip":
        raise refusal(f"{name!r} is itself an archive. Name the table as `member: {name}/FILE`.", "member")
    return content, name


def decode(content: bytes, encoding: str | None) -> tuple[str, list[Step]]:
    used = encoding or encoding_of(content)
    if used is None:
        raise refusal("it is not UTF-8, UTF-16 or Windows-1252 text. Set `encoding` or `format`.", "encoding")
    action = f"Read the text as {used}"
    if not encoding and not used.lower().startswith("utf"):
        action += ", which is assumed when it is not Unicode and no `encoding` is given"
    steps = [] if used.lower().startswith(("ascii", "utf-8")) else [Step(action)]
    try:
        return content.decode(used).removeprefix("\ufeff"), steps
    except UnicodeError as error:
        raise refusal(f"its text cannot be decoded ({error}). Set `encoding`.", "encoding") from None


def with_line_feeds(text: str) -> str:
    """One kind of line end. Python's csv module writes CR CR LF on Windows unless told not to."""
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
