"""The `report` block."""

import base64
import io
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from reportgen.errors import InputError
from reportgen.spec.base import Options, Text

_LOGO_BOX, _MOST_LOGO_PIXELS = (900, 240), 25_000_000


def _hex_colour(value: object) -> str:
    if not (match := re.fullmatch(r"#?([0-9a-f]{6})", str(value).strip().lower())):
        raise ValueError('Give six hex digits in quotes, such as "#14467a". Without quotes, # starts a comment')
    return f"#{match[1]}"


Colour = Annotated[str, BeforeValidator(_hex_colour)]
Paper = Annotated[Literal["a4", "letter", "legal"], BeforeValidator(lambda name: str(name).lower())]


class Colours(Options):
    """The house colours. Statuses and charts keep their own, which are safe for colour-blind readers."""

    accent: Colour = "#14467a"
    """The colour of rules. Headings and links take it too, darkened if it is too pale to read."""
    text: Colour = "#1b2430"
    """The colour of ordinary text, darkened if it is too pale to read."""


class ReportOptions(Options):
    """How the documents look."""

    logo: Text | None = None
    """A PNG or JPEG file for the first page of each document."""
    colours: Colours = Field(default_factory=Colours)
    """The house colours."""
    paper: Paper = "a4"
    """The paper size of the PDF and Word files."""
    confidentiality: Annotated[Text, Field(max_length=60)] | None = None
    """A mark for every page, such as `Confidential`."""
    reference: Annotated[Text, Field(max_length=60)] | None = None
    """Your own inventory or ticket reference, shown in every footer."""
    templates: Text | None = None
    """A folder of templates, each of which replaces the built-in file of the same name."""

    def templates_in(self, folder: Path) -> Path | None:
        if not self.templates:
            return None
        if not (folder / self.templates).is_dir():
            message = f"There is no folder {self.templates!r}. Give its path from the spec's folder."
            raise InputError(message, key=("report", "templates"))
        return folder / self.templates

    def check_logo(self, folder: Path) -> None:
        """So that a mistake is reported before the checks run, and not after."""
        if self.logo:
            _logo(folder, self.logo)

    def stored(self, folder: Path) -> dict[str, Any]:
        """What results.json keeps, so that the documents can be redrawn from it alone."""
        settings = self.model_dump(mode="json", exclude={"templates", "logo"}, exclude_none=True)
        return settings | ({"logo": base64.b64encode(_logo(folder, self.logo)).decode()} if self.logo else {})


def _logo(folder: Path, name: str) -> bytes:
    """A small PNG of the pixels alone, since a picture's metadata can name people and paths."""
    from PIL import Image, ImageOps

    try:
        with Image.open(folder / name, formats=("PNG", "JPEG")) as image:
            if image.width * image.height > _MOST_LOGO_PIXELS:
                raise Image.DecompressionBombError
            pixels = ImageOps.exif_transpose(image).convert("RGBA")
    except FileNotFoundError:
        message = f"There is no file {name!r}. Give its path from the spec's folder."
    except Image.DecompressionBombError:
        message = f"{name!r} has more than {_MOST_LOGO_PIXELS:,} pixels. Use a smaller copy."
    except (OSError, SyntaxError, ValueError):
        message = f"{name!r} cannot be read as a PNG or JPEG picture. Export the logo as a PNG."
    else:
        pixels.thumbnail(_LOGO_BOX)
        pixels.info.clear()
        pixels.save(out := io.BytesIO(), "PNG")
        return out.getvalue()
    raise InputError(message, key=("report", "logo"))
