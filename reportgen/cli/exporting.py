"""The command that sends a pack elsewhere."""

from pathlib import Path
from typing import Annotated

import typer


def mlflow(
    pack: Annotated[Path, typer.Argument(metavar="PACK", help="The pack's folder.", show_default=False)],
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
    from reportgen.inputs.models.quiet import switch_off_telemetry
    from reportgen.record.reading import read_results
    from reportgen.render.tracking import log_pack

    switch_off_telemetry()
    run, place = log_pack(read_results(pack), pack, run_id=run_id, experiment=experiment, tracking_uri=tracking_uri)
    typer.echo(f"The pack is in MLflow run {run}, under {place}")


COMMANDS = (mlflow,)
