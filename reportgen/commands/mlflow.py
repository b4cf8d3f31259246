"""Log a pack to an MLflow run."""

import re
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from reportgen.errors import InputError
from reportgen.results import Results


def headline_metrics(results: Results) -> dict[str, float]:
    """The figures about a whole table, and those that were judged. MLflow allows few characters in a name."""
    chosen = [
        (re.sub(r"[^\w/ -]+", "_", measure.id)[:220], measure.value)
        for measure in results.measures
        if measure.value is not None
        and (measure.id in results.finding_by_id or not any((measure.attribute, measure.feature, measure.label)))
        and measure.period is None
        and measure.variant is None
    ]
    seen: Counter[str] = Counter()
    metrics = {}
    for name, value in chosen:
        # Two groups can lose the characters that told them apart, or differ only in case.
        seen[name.casefold()] += 1
        repeat = seen[name.casefold()]
        metrics[f"reportgen.{name.replace('/', '.')}{f'.{repeat}' * (repeat > 1)}"] = value
    return metrics


def log_pack(
    results: Results, folder: Path, *, run_id: str | None, experiment: str, tracking_uri: str | None
) -> tuple[str, str]:
    """The run's id, and the pack's place among its artifacts. Without `run_id`, a new run is made."""
    try:
        from mlflow import MlflowClient
        from mlflow.entities import Metric, RunTag
        from mlflow.exceptions import MlflowException
    except ImportError:
        raise InputError("MLflow is not installed. Install it with: pip install 'reportgen[mlflow]'") from None
    tags = {"verdict": results.verdict, "release": results.release, "pack": results.provenance.get("id", "")}
    place = f"reportgen/{tags['pack']}".rstrip("/")
    time = int(datetime.fromisoformat(results.created).timestamp() * 1000)
    try:
        client = MlflowClient(tracking_uri)
        run = client.get_run(run_id) if run_id else _new_run(client, experiment, f"{results.title} {results.release}")
        target = run.info.run_id
        client.log_artifacts(target, str(folder), place)
        client.log_batch(target, [Metric(name, value, time, 0) for name, value in headline_metrics(results).items()])
        # The verdict goes last, so that a run that has one also has its evidence.
        client.log_batch(target, tags=[RunTag(f"reportgen.{name}", text) for name, text in tags.items()])
        if not run_id:
            client.set_terminated(target)
    except (MlflowException, OSError) as error:
        raise InputError(f"MLflow did not take the pack. Check --tracking-uri and --run-id. It said: {error}") from None
    return target, place


def _new_run(client: Any, experiment: str, name: str) -> Any:
    found = client.get_experiment_by_name(experiment)
    return client.create_run(
        found.experiment_id if found else client.create_experiment(experiment), run_name=name[:250]
    )
