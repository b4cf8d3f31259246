"""Whole-process times and peak memory, side by side with the usual libraries. Run it alone, on an idle machine.

Usage: python benchmarks/speed.py WORK_FOLDER [--peers FOLDER] [--runs N] [--only PART,...]

`--peers` is a folder with `adult_job.py`, which writes the reference job, and `peer_stack.py`, the baseline. It prints
the tables in docs/benchmarks.md.
"""

import argparse
import compileall
import contextlib
import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import jobs
import psutil

import reportgen

HERE = Path(__file__).parent
REPORTGEN = [sys.executable, "-m", "reportgen"]
BASELINE_CHECKS = "performance,fairness,importance,explanations,reidentification,membership,monitoring"
CORE_CHECKS = "data,performance,fairness"


def once(command, folder):
    """Seconds, and the peak of the memory of all its processes together, in MB."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    family = [process]
    for tick in range(10**9):
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)] if tick % 10 == 0 else family
            peak = max(peak, sum(each.memory_info().rss for each in family if each.is_running()))
        if process.poll() is not None:
            break
        time.sleep(0.02)
    complaints = process.stderr.read().decode()
    if (
        (process.returncode not in (0, 1, 3) and "mistake.yaml" not in command)
        or "crashed" in complaints
        or "Traceback" in complaints
    ):
        sys.exit(f"{command} failed:\n{complaints}")
    return time.perf_counter() - start, peak / 1e6


def medians(commands, folder, runs):
    """The commands take turns, so that a slow spell of the machine falls on all of them."""
    rounds = [{name: once(command, folder) for name, command in commands.items()} for _ in range(runs)]
    return {name: [statistics.median(each[name][part] for each in rounds) for part in (0, 1)] for name in commands}


def build(*options):
    return [*REPORTGEN, "build", "spec.yaml", "--trust", "--out", "out", *options]


def table(columns, rows):
    print("", *(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows)), sep="\n", flush=True)


def reference(work, peers, runs):
    job = work / "reference"
    subprocess.run([sys.executable, peers / "adult_job.py", job], check=True)
    commands = {
        "The baseline": [sys.executable, peers / "peer_stack.py", "."],
        "The baseline's checks, HTML and PDF": build("--only", BASELINE_CHECKS),
        "Every default check and document": build(),
        "The same, from Python": [
            sys.executable,
            "-c",
            "import reportgen; reportgen.build('spec.yaml', trust=True, out='out')",
        ],
        "Data, performance and fairness, HTML and PDF": build("--only", CORE_CHECKS),
    }
    found = medians(commands, job, runs)
    baseline = found["The baseline"][0]
    rows = [
        (name, f"{seconds:.1f} s", f"{baseline / seconds:.1f}x", f"{mb:.0f} MB")
        for name, (seconds, mb) in found.items()
    ]
    table(("Reference job", "Time", "Faster by", "Peak memory"), rows)
    found = json.loads(subprocess.check_output([sys.executable, HERE / "group_metrics.py", job]))
    rows = [(name, f"{seconds:.3g} s", f"{max(found.values()) / seconds:,.0f}x") for name, seconds in found.items()]
    table(("Group metrics with intervals", "Time", "Faster by"), rows)


def shapes(work, peers, runs):
    """Each check's own time, from the Python interface, and the whole command's."""
    columns, steps = {}, {}
    for shape, model in jobs.MODEL_JOBS:
        job, name = jobs.model_job(work, shape, model), f"{shape} {model}"
        script = [sys.executable, HERE / "steps.py"]
        found = [json.loads(subprocess.check_output(script, cwd=job)) for _ in range(runs)]
        columns[name] = {step: statistics.median(each[step] for each in found) for step in found[0]}
        columns[name]["The whole command"] = medians({"": build()}, job, runs)[""][0]
        steps |= columns[name]
    rows = [(step, *(f"{each.get(step, 0):.1f}" for each in columns.values())) for step in steps]
    table(("Seconds", *columns), [row for row in rows if set(row[1:]) != {"0.0"}])


def commands(work, peers, runs):
    job = work / "demo"
    shutil.rmtree(job, ignore_errors=True)
    subprocess.run([*REPORTGEN, "demo", "--out", job], check=True, capture_output=True)
    (job / "mistake.yaml").write_text((job / "spec.yaml").read_text().replace("threshold", "treshold"))
    lines = [
        "--help",
        "build mistake.yaml",
        "schema",
        "init test.csv --out out/spec.yaml",
        "check spec.yaml",
        "demo --out out",
        "build spec.yaml --out out",
        "explain spec.yaml --id C100007 --out out",
        "questions spec.yaml --out out/questions.yaml",
        "verify pack",
        "diff previous pack",
        "render pack --out out",
    ]
    found = medians({line: [*REPORTGEN, *line.split()] for line in lines}, job, runs)
    table(("On the demo", "Time"), [(f"`{line}`", f"{seconds:.2f} s") for line, (seconds, _) in found.items()])


def scale(work, peers, runs):
    rows = []
    for size, only in ((10**6, "monitoring"), (10**6, "reidentification"), (10**7, CORE_CHECKS), (10**8, CORE_CHECKS)):
        job = jobs.scored_job(work, size, in_production=only == "monitoring")
        seconds, mb = medians({"": build("--only", only, "--format", "html")}, job, runs if size < 10**8 else 1)[""]
        rows.append((f"{size:,}", only.replace(",", ", "), f"{seconds:.1f} s", f"{mb:.0f} MB"))
    table(("Scored Parquet rows", "Checks, to HTML", "Time", "Peak memory"), rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reference, shapes, commands, scale)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default=",".join(parts))
    given = parser.parse_args()
    compileall.compile_dir(Path(reportgen.__file__).parent, quiet=1)
    for name in given.only.split(","):
        if name != "reference" or given.peers:
            parts[name](given.work.resolve(), given.peers and given.peers.resolve(), given.runs)
