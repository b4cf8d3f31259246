"""Fetch a file that is pinned by its SHA-256, once."""

import base64
import hashlib
import os
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import Request, urlopen

from platformdirs import user_cache_path

from reportgen.inputs.tables.base import check_size, refusal
from reportgen.scratch import working_folder

_TIMEOUT_SECONDS = 30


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
