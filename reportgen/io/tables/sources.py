"""From a path or address to a table's bytes, unpacked and within the size limits."""

import base64
import bz2
import codecs
import gzip
import hashlib
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, TextIO
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import Request, urlopen

import pyarrow as pa
from platformdirs import user_cache_path

from reportgen.errors import listing, suggest
from reportgen.io.hashing import file_hash
from reportgen.io.scratch import working_folder
from reportgen.io.tables.base import Step, check_size, refusal
from reportgen.spec import TableOptions
from reportgen.text.charsets import encoding_of

# Real tables shrink 5 to 30 times. The ratio stops a runaway archive long before the size limit would.
MAX_EXPANSION = 200
EXPANSION_ALLOWANCE = 50_000_000
BLOCK_SIZE = 16_000_000

_DECOMPRESSORS: dict[str, Callable[[io.BytesIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda packed: pa.CompressedInputStream(packed, "zstd"),
}

_TIMEOUT_SECONDS = 30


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


def open_content(options: TableOptions, folder: Path) -> tuple[BinaryIO, str, str]:
    """The unpacked content, its file name, and the SHA-256 of the file as stored."""
    name = public_name(options.model_copy(update={"member": None}))
    stored: BinaryIO
    if options.url:
        content = fetch(options.url, str(options.sha256))
        stored, sha256 = io.BytesIO(content), check_pin(hashlib.sha256(content).hexdigest(), options)
    else:
        path = locate(options, folder)
        sha256 = check_pin(file_hash(path), options)
        stored = path.open("rb")
    if not options.member and suffix_of(name) not in (".zip", *_DECOMPRESSORS):
        return stored, name, sha256
    content = read_whole(stored)
    try:
        if options.member or suffix_of(name) == ".zip":
            content, name = _unzip(content, options.member)
        if suffix_of(name) in _DECOMPRESSORS:
            content, name = _decompress(content, suffix_of(name)), PurePosixPath(name).stem
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise refusal(f"it cannot be unpacked ({error}). Is it damaged, encrypted or wrongly named?") from None
    return io.BytesIO(content), name, sha256


def size_of(content: BinaryIO) -> int:
    size = content.seek(0, io.SEEK_END)
    content.seek(0)
    return size


def read_whole(content: BinaryIO) -> bytes:
    with content:
        check_size(size_of(content), "path")
        return content.read()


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


@contextmanager
def decoded(content: BinaryIO, encoding: str | None) -> Iterator[tuple[TextIO, list[Step]]]:
    used = codecs.lookup(encoding or encoding_of(_telling_part(content))).name
    action = f"Read the text as {used}" + ("" if encoding else ", which was detected since no `encoding` is given")
    try:
        # Lines end at line feeds alone, so that a block of lines never parts CR from LF.
        with io.TextIOWrapper(content, used, newline="\n") as text:
            yield text, [] if used.startswith(("ascii", "utf-8")) else [Step(action)]
    except UnicodeError as error:
        raise refusal(f"its text cannot be decoded ({error}). Set `encoding` or `format`.", "encoding") from None


def _telling_part(content: BinaryIO) -> bytes:
    """The first block of whole lines that is more than plain ASCII, so that a large file need not be held."""
    blocks = iter(lambda: content.read(BLOCK_SIZE) + content.readline(BLOCK_SIZE), b"")
    block = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    content.seek(0)
    return block[: len(block) // 2 * 2] if b"\0" in block else block  # UTF-16 has two bytes to a character.


def with_line_feeds(text: str) -> str:
    """One kind of line end. Python's csv module writes CR CR LF on Windows unless told not to."""
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def fetch(url: str, sha256: str) -> bytes:
    """The file's bytes. The cache is keyed by hash and checked on each use, so it cannot serve another file."""
    cached = Path(os.environ.get("REPORTGEN_CACHE") or user_cache_path("reportgen")) / "tables" / sha256
    try:
        if cached.is_file() and hashlib.sha256(content := cached.read_bytes()).hexdigest() == sha256:
            return content
        content = _download(url)
        if (found := hashlib.sha256(content).hexdigest()) != sha256:
            raise refusal(f"the download has SHA-256 {found}, but `sha256` is {sha256}.", "sha256")
        _store(content, cached)
    except OSError as error:
        raise refusal(f"the cache cannot be used ({error}). Set REPORTGEN_CACHE to another folder.", "url") from None
    return content


def _store(content: bytes, target: Path) -> None:
    # The data is about people, so only its owner may look; the rename keeps parallel builds from seeing half a file.
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with working_folder(target.parent) as scratch:
        draft = scratch / target.name
        draft.write_bytes(content)
        draft.replace(target)


def _request(url: str) -> Request:
    parts = urlsplit(url)
    parts_without_login = parts._replace(netloc=parts.netloc.rpartition("@")[2])
    address = quote(parts_without_login.geturl(), safe="%/:?#[]@!$&'()*+,;=")
    request = Request(address, headers={"User-Agent": "reportgen"})
    if parts.username:
        login = unquote(f"{parts.username}:{parts.password or ''}").encode()
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(login).decode()}")
    return request


def _download(url: str) -> bytes:
    content = bytearray()
    try:
        with urlopen(_request(url), timeout=_TIMEOUT_SECONDS) as response:
            check_size(int(response.headers.get("Content-Length", 0)), "url")
            while block := response.read(1 << 20):
                content += block
                check_size(len(content), "url")
    except HTTPError as error:
        raise refusal(f"{urlsplit(url).hostname} answered with HTTP status {error.code}. Check `url`.", "url") from None
    except (OSError, HTTPException, ValueError) as error:
        # Some of these errors quote the address, which may hold a token.
        cause = error.reason if isinstance(error, URLError) else type(error).__name__
        raise refusal(f"the download from {urlsplit(url).hostname} failed ({cause}). Check `url`.", "url") from None
    return bytes(content)
