"""The kinds of document that `--format` can ask for."""

DEFAULT_FORMATS = ("html", "pdf")
FORMATS = DEFAULT_FORMATS
