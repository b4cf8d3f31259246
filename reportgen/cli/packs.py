"""The commands that work on a stored pack, and on the erasure ledger."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reportgen.cli import terminal
from reportgen.cli.specs import FAIL, Formats, Gate, GateOption, Trust, exit_code, file_option, folder_option
from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.record.ledger import Erasure

PASSPHRASE_VARIABLE = "REPORTGEN_KEY_PASSPHRASE"

PackFolder = Annotated[Path, typer.Argument(metavar="PACK", help="The pack's folder.", show_default=False)]
NewFolder = Annotated[Path | None, folder_option("A new folder. [default: packs/RELEASE/TIME]")]
Templates = Annotated[Path | None, folder_option("Your own templates, which a pack does not keep.")]


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier pack's folder.", show_default=False)],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The later pack's folder.", show_default=False)],
) -> None:
    """Show what changed between two packs: limits loosened, inputs, figures and findings."""
    from reportgen.commands.diff import diff

    typer.echo("\n\n".join(diff(old, new)))


class Decision(StrEnum):
    approve = "approve"
    conditional = "conditional"
    reject = "reject"


def _say(lines: Iterable[str]) -> None:
    """A pack may come from anyone, so none of its text gets to steer the terminal."""
    for line in lines:
        typer.echo("".join(character if character.isprintable() else " " for character in line))


def verify(
    folder: PackFolder,
    require: Annotated[
        list[str] | None, typer.Option(metavar="ROLE", help="A role that must have approved. Repeatable.")
    ] = None,
    key: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=FILE", help="A public key that you trust for a role. Repeatable.")
    ] = None,
    allow_conditional: Annotated[
        bool, typer.Option("--allow-conditional", help="Count an approval with conditions as an approval.")
    ] = False,
    policy: Annotated[Path | None, file_option("The policy that the pack must have been built under.")] = None,
    model: Annotated[Path | None, file_option("A model file, which must be the one that the pack is about.")] = None,
    spec: Annotated[
        Path | None, typer.Option("--spec", metavar="SPEC", help="Make the pack again, and compare.")
    ] = None,
    trust: Trust = False,
) -> None:
    """Check a pack's files and signatures.

    Exits 0 if it is intact and gives all that was asked for, and 1 if not.
    """
    from reportgen.commands.verify import examine

    keys = defaultdict(list)
    for role, _, path in (pair.partition("=") for pair in key or ()):
        if not role or not path:
            raise InputError(
                f'--key needs a role and a file, as in --key "Risk=risk.pub", but {role or path!r} was given.'
            )
        keys[role].append(Path(path).expanduser())
    with terminal.progress() as progress:
        found = examine(
            folder,
            require=require or (),
            keys=keys,
            allow_conditional=allow_conditional,
            policy=policy,
            model_file=model,
            spec=spec,
            trust=trust,
            progress=progress,
        )
    if found.manifest is None or found.damage:
        _say(["The pack is not intact:", *(f"  {line}" for line in found.damage)])
        raise typer.Exit(FAIL)
    about = found.manifest
    _say(["The pack is intact: every file matches the manifest."])
    _say([f"  {about['title']}, release {about['release']}; verdict: {about['verdict'].replace('_', ' ')}"])
    _say([f"  Pack {about['inputs']['id']}, digest {about['digest']}", "", *found.notes])
    if found.unmet:
        _say(["", "NOT VERIFIED:", *(f"  {line}" for line in found.unmet)])
        raise typer.Exit(FAIL)
    if require:
        _say(["", f"Approved by every required role: {', '.join(require)}."])


def keygen(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write the private key.")],
    passphrase: Annotated[bool, typer.Option("--passphrase", help="Ask for a passphrase to lock it with.")] = False,
) -> None:
    """Make a key for signing packs, and its public half for those who verify them."""
    from reportgen.record.signatures import fingerprint, make_key, read_public_key

    public = make_key(path, _passphrase(confirm=True) if passphrase else None)
    _say([f"Keep {path} secret. Give {public} to whoever verifies packs."])
    _say([f"Its fingerprint is {fingerprint(read_public_key(public))}."])


def _passphrase(*, confirm: bool) -> str:
    return os.environ.get(PASSPHRASE_VARIABLE) or str(
        typer.prompt("Passphrase", hide_input=True, confirmation_prompt=confirm)
    )


def sign(
    folder: PackFolder,
    key: Annotated[Path, file_option("Your private key, from `reportgen keygen`.")],
    name: Annotated[str, typer.Option(help="Your name.")],
    role: Annotated[str, typer.Option(help="The role in which you sign.")],
    decision: Annotated[Decision, typer.Option(help="Your decision on the release.")],
    note: Annotated[str, typer.Option(help="Your conditions or reasons.")] = "",
) -> None:
    """Add your decision and signature to a pack. Nothing that is already in it changes."""
    from reportgen.commands.sign import sign
    from reportgen.record.signatures import decided, is_locked

    passphrase = _passphrase(confirm=False) if is_locked(key) else None
    signature = sign(folder, key=key, name=name, role=role, decision=decision.value, note=note, passphrase=passphrase)
    _say([f"{decided(signature)}.", f"{folder / signature.file} signs the pack with digest {signature.pack}."])


def render(
    folder: PackFolder, out: NewFolder = None, formats: Formats = "html,pdf", templates: Templates = None
) -> None:
    """Draw a pack's documents again from its results.json, into a new folder."""
    from reportgen.commands.render import redraw

    with terminal.progress() as progress:
        pack = redraw(folder, out=out, formats=formats, templates=templates, progress=progress)
    _say([f"The documents are in {pack.folder}. Any signatures stay with the original, which is what they sign."])


def amend(
    folder: PackFolder,
    declarations: Annotated[Path | None, file_option("New answers, as `reportgen questions` lays them out.")] = None,
    accept: Annotated[Path | None, file_option("A YAML file with an `accepted:` list, as in a spec.")] = None,
    out: NewFolder = None,
    formats: Formats = "html,pdf",
    templates: Templates = None,
    gate: GateOption = Gate.review,
) -> None:
    """Write a revision of a pack with new declarations or accepted risks. It needs no data and no model.

    Exits as `build` does.
    """
    from reportgen.commands.amend import amend

    with terminal.progress() as progress:
        pack = amend(
            folder,
            declarations=declarations,
            accepted=accept,
            out=out,
            formats=formats,
            templates=templates,
            progress=progress,
        )
    terminal.report(pack)
    raise typer.Exit(exit_code(pack.verdict, gate))


def erasure(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The people's ids.", show_default=False)],
    spec: Annotated[Path | None, typer.Option("--spec", metavar="SPEC", help="A spec that names the ledger.")] = None,
    ledger: Annotated[Path | None, file_option("The ledger, in place of --spec.")] = None,
    key_file: Annotated[Path | None, file_option("The ledger's key. [default: REPORTGEN_LEDGER_KEY]")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Answer in JSON.")] = False,
) -> None:
    """List the releases that were trained on these people, with each one's retraining policy."""
    from reportgen.commands.erasure import erasure

    found = erasure(ids, spec=spec, ledger=ledger, key_file=key_file)
    if as_json:
        typer.echo(json.dumps(asdict(found), indent=2))
    else:
        _say(_answer(found))


def _answer(found: Erasure) -> Iterator[str]:
    from reportgen.text.words import count, series

    for person, releases in found.affected.items():
        yield f"{person}: {'in the training data of' if releases else 'in no training table that this ledger records'}"
        for each in releases:
            yield f"  {each.title} {each.release}, built {each.built[:10]} (ledger entry {each.entry[:12]})"
            yield (
                f"    Retraining policy: {each.retraining_policy or 'none declared in `governance.retraining_policy`'}"
            )
    searched = dict.fromkeys(f"{each.title} {each.release}" for each in found.searched)
    columns = series(dict.fromkeys(repr(each.id_column) for each in found.searched))
    yield ""
    if found.policy_today and any(each.retraining_policy != found.policy_today for each in found.searched):
        yield f"The spec now declares this retraining policy: {found.policy_today}"
    yield f"Searched {count(len(searched), 'release')} by {columns}: {series(searched, most=20)}."
    yield "A release built without this ledger is not covered."
    for each in found.searched:
        if each.rows_without_id:
            rows = count(each.rows_without_id, "training row")
            yield f"{each.title} {each.release} has {rows} with no id, which could be anyone's."


def mlflow(
    pack: PackFolder,
    run_id: Annotated[
        str | None,
        typer.Option(metavar="ID", envvar="MLFLOW_RUN_ID", help="The run to add it to. [default: a new run]"),
    ] = None,
    experiment: Annotated[
        str, typer.Option(metavar="NAME", envvar="MLFLOW_EXPERIMENT_NAME", help="The experiment of a new run.")
    ] = "reportgen",
    tracking_uri: Annotated[
        str | None, typer.Option(metavar="URI", help="The tracking server or store. [default: MLFLOW_TRACKING_URI]")
    ] = None,
) -> None:
    """Log a pack's files, verdict and main figures to an MLflow run."""
    from reportgen.commands.mlflow import log_pack
    from reportgen.io.models.quiet import switch_off_telemetry
    from reportgen.record.manifest import read_results

    switch_off_telemetry()
    run, place = log_pack(read_results(pack), pack, run_id=run_id, experiment=experiment, tracking_uri=tracking_uri)
    typer.echo(f"The pack is in MLflow run {run}, under {place}")


COMMANDS = (diff, verify, keygen, sign, render, amend, erasure, mlflow)
