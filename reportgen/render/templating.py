"""Find the templates, the user's first, and run them in a sandbox."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, StrictUndefined, TemplateNotFound
from jinja2.sandbox import ImmutableSandboxedEnvironment

from reportgen.errors import InputError, listing
from reportgen.render.text import printable

# A template can copy what it includes into the pack, so it gets no keys or data, and nothing that lies beside a spec.
_PART_SUFFIXES = (".html", ".css", ".svg", ".j2", ".jinja")


def templates_folder() -> Path:
    """Inside the package when it was installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    return next(folder for folder in (package / "templates", package.parent / "templates") if folder.is_dir())


class _UserLoader(FileSystemLoader):
    def get_source(self, environment: Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        folder = Path(self.searchpath[0])
        if (folder / template).is_file() and not (folder / template).resolve().is_relative_to(folder):
            raise InputError(f"The template {template!r} is outside the templates folder. Copy it into the folder.")
        if (folder / template).is_file() and not (templates_folder() / template).is_file():
            if Path(template).suffix not in _PART_SUFFIXES or any(part[0] == "." for part in Path(template).parts):
                raise InputError(f"A template may include only {listing(_PART_SUFFIXES)} files, and not {template!r}.")
            if any(path.suffix in (".yaml", ".yml") for path in folder.iterdir()):
                raise InputError(f"To include {template!r}, move the templates to a folder that holds no spec.")
        try:
            return super().get_source(environment, template)
        except UnicodeDecodeError:
            raise InputError(f"The template {template!r} is not UTF-8 text. Save it as UTF-8.") from None


def check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"The templates folder {folder} does not exist. Give the folder that holds your templates.")
    names = sorted(path.name for path in templates_folder().iterdir())
    if not any((folder / name).is_file() for name in names):
        raise InputError(f"No file in {folder} replaces a template. Name yours as one of {listing(names, 30)}.")


def _sandbox(folder: Path | None) -> Environment:
    built_in = FileSystemLoader(templates_folder())
    return ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([_UserLoader(folder.resolve()), built_in]) if folder else built_in,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )


_built_in_sandbox = cache(_sandbox)


def sandbox(folder: Path | None) -> Environment:
    """The built-in templates are compiled once. A user's are read afresh, since they may have been edited."""
    return _sandbox(folder) if folder else _built_in_sandbox(None)


@contextmanager
def blaming(folder: Path | None) -> Iterator[None]:
    """Turn a failure that a user's template caused into an error with its file and line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if folder is None:
            raise
        frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).suffix in (".html", ".css")]
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder.resolve())]
        where = f"{Path(own[-1].filename).name}, line {own[-1].lineno}" if own else f"folder {folder.name}"
        cause = (
            f"there is no template {error.name!r}" if isinstance(error, TemplateNotFound) else str(error).rstrip(".")
        )
        raise InputError(f"Template {where}: {cause}. Correct it, or remove it to use the built-in one.") from None
