"""The text encodings that are read without being named."""

# Unlimited guessing takes Windows-1252 for other alphabets, so the candidates are few.
_CANDIDATES = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def encoding_of(content: bytes) -> str | None:
    if content.isascii() and b"\0" not in content:  # Nothing to decide, and chardet is slow to load.
        return "ascii"
    import chardet

    return chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_CANDIDATES)["encoding"]
