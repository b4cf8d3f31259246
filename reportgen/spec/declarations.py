"""Read the files that `governance` names: shared declarations, and users' own frameworks."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from reportgen.errors import InputError, Problem, SpecKey, suggest
from reportgen.spec.answers import questions_of
from reportgen.spec.base import AnyOptions, validated
from reportgen.spec.document import Document, read_document
from reportgen.spec.frameworks import Framework, built_in_names
from reportgen.spec.governance import YAML_SUFFIXES, Governance
from reportgen.spec.root import Spec


def read_declarations(path: Path) -> Governance:
    """A file of `governance` keys, with the frameworks that it names read in. Mistakes come with their lines."""
    document = read_document(path)
    with document.locating():
        governance = _validated(Governance, document)
        if governance.file:
            raise InputError("Only a spec can name a declarations file. Remove this line.", key=("file",))
        return _with_frameworks(governance, document.folder, ())


def overlay(base: Governance, newer: Governance) -> Governance:
    """`base`, with each answer that `newer` gives put in its place. A blank replaces nothing."""
    data = _merged(base.stored(only_given=True), newer.stored(only_given=True))
    return Governance.model_validate({**data, "own_frameworks": base.own_frameworks | newer.own_frameworks})


def with_declarations(spec: Spec, folder: Path) -> Spec:
    """The spec with all its declarations in place, so that `governance` names no file."""
    place, name = ("governance",), spec.governance.file
    if name and not (folder / name).exists():
        message = f"There is no file {folder / name}. `reportgen questions SPEC` writes it."
        raise InputError(message, key=(*place, "file"))
    shared = read_declarations(folder / name) if name else Governance()
    own = spec.governance.model_copy(update={"own_frameworks": shared.own_frameworks | spec.governance.own_frameworks})
    governance = overlay(shared, _with_frameworks(own, folder, place))
    if marked := [str(column) for column, options in spec.columns.items() if options.special_category]:
        columns = list(dict.fromkeys([*governance.dpia.special_category_columns, *marked]))
        governance = overlay(governance, Governance.model_validate({"dpia": {"special_category_columns": columns}}))
    return spec.model_copy(update={"governance": governance})


def _merged(base: Mapping[str, Any], newer: Mapping[str, Any]) -> dict[str, Any]:
    both = {name for name in newer if isinstance(newer[name], dict) and isinstance(base.get(name), dict)}
    return {**base, **newer, **{name: _merged(base[name], newer[name]) for name in both}}


def _validated(block: type[AnyOptions], document: Document) -> AnyOptions:
    if not isinstance(document.data, dict | None):
        raise InputError(f"{document.name} should hold `key: value` lines, such as `owner: Head of lending`.")
    return validated(block, document.data or {})


def _with_frameworks(governance: Governance, folder: Path, place: SpecKey) -> Governance:
    own, names = dict(governance.own_frameworks), []
    problems = [p for name, each in own.items() for p in _mistakes(each, (*place, "own_frameworks", name))]
    for index, name in enumerate(governance.frameworks):
        key = (*place, "frameworks", index)
        if name.lower().endswith(YAML_SUFFIXES):
            framework = _read_framework(folder / name)
            if framework.id in names:
                problems.append(Problem(f"Two frameworks have the id {framework.id!r}. Change or remove one.", key))
            own[framework.id] = framework
            names.append(framework.id)
        elif name in (known := [*built_in_names(), *own]):
            names.append(name)
        else:
            problems.append(Problem(f"Unknown framework. {suggest(name, known)} Your own is a .yaml file.", key))
    if problems:
        raise InputError(*problems)
    given = {"frameworks": names} if "frameworks" in governance.model_fields_set else {}
    return governance.model_copy(update={"own_frameworks": own, **given})


def _read_framework(path: Path) -> Framework:
    document = read_document(path)
    with document.locating():
        framework = _validated(Framework, document)
        if problems := list(_mistakes(framework, ())):
            raise InputError(*problems)
        return framework


def _mistakes(framework: Framework, place: SpecKey) -> Iterator[Problem]:
    known = [*questions_of(Governance), *(f"answers.{name}" for name in framework.questions)]
    ids = set()
    for key, item in framework.items():
        if item.id and item.id in ids:
            yield Problem(f"Two items have the id {item.id!r}.", (*place, *key, "id"))
        ids.add(item.id)
        for index, need in enumerate(item.needs):
            if need.declared and need.declared not in known:
                message = (
                    f"Nothing asks {need.declared!r}. {suggest(need.declared, known)} "
                    "A question of your own goes under `questions`, and is named `answers.NAME` here."
                )
                yield Problem(message, (*place, *key, "needs", index, "declared"))
