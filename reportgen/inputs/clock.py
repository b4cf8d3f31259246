"""The time of a build."""

import os
from datetime import UTC, datetime

from reportgen.errors import InputError


def now() -> datetime:
    """The time of the build, which `SOURCE_DATE_EPOCH` fixes so that a build can be repeated byte for byte."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC).replace(microsecond=0)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"SOURCE_DATE_EPOCH must be whole seconds since 1970, but it is {epoch!r}.") from None
