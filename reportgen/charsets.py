"""The text encodings that are read without being named."""

import chardet

# Unlimited guessing takes Windows-1252 for other alphabets, so the candidates are few.
_CANDIDATES = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def encoding_of(content: bytes) -> str | None:
    return chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_CANDIDATES)["encoding"]
