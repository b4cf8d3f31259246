"""The text encodings that are read without being named."""

from charset_normalizer import from_bytes

# Each with a head start on the library's measure of mess. A table has too little prose for that alone to tell.
_HEAD_START = {
    "utf_8": 2.0,
    "cp1252": 0.2,
    **dict.fromkeys(("utf_16", "utf_16_le", "utf_16_be", "cp1251", "gb18030", "cp932", "cp949"), 0.0),
}


def encoding_of(content: bytes) -> str:
    matches = from_bytes(content, cp_isolation=list(_HEAD_START), threshold=100, preemptive_behaviour=False)
    mess = {name: match.chaos - _HEAD_START[name] for match in matches for name in match.could_be_from_charset}
    return min(mess, key=mess.__getitem__, default="utf_8")
