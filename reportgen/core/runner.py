"""Run the checks that a spec asks for. One that crashes does not lose the rest."""

import logging
import traceback
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import get_args

from reportgen.core.check import Check
from reportgen.core.result import VALUE, CheckResult
from reportgen.data import Inputs
from reportgen.errors import InputError, NotAssessed, listing
from reportgen.results import Chart, CheckRecord, Figure, Panel, Point, Style, Table
from reportgen.spec import CheckOptions
from reportgen.stats.estimates import Estimate

log = logging.getLogger("reportgen")

_DECISIVE = {"definition", "limits", "intersections", "benchmark_min_people", "benchmark_min_share"}


@dataclass(frozen=True)
class CheckRun:
    options: CheckOptions | None
    record: CheckRecord
    result: CheckResult
    """Empty unless the check ran."""

    @property
    def holds_release(self) -> bool:
        """Whether its not having run does."""
        return self.record.state == "crashed" or (self.result.check.on_request and self.record.state == "no_inputs")


def run_checks(
    checks: Iterable[Check], inputs: Inputs, only: Collection[str] | None, progress: Callable[[str], None]
) -> Iterator[CheckRun]:
    for check in checks:
        name = check.name
        if check.on_request and inputs.spec.checks.get(name) is None and name not in (only or ()):
            continue
        options = inputs.spec.checks[name] if name in inputs.spec.checks else check.options()
        judged = options.model_dump(mode="json", include=_DECISIVE, exclude_defaults=True) if options else {}
        record, result = CheckRecord(name=name, title=check.title, state="ran", options=judged), CheckResult(check)
        if options is None:
            record = replace(record, state="switched_off", reason=f"Switched off by `checks.{name}: false`.")
        elif only is not None and name not in only:
            record = replace(record, state="left_out", reason="Left out by `--only`.")
        else:
            progress(f"Checking: {check.title}")
            record, result = _attempt(check, inputs, options, record)
        yield CheckRun(options, record, result)


def run_check(check: Check, inputs: Inputs, options: CheckOptions) -> CheckResult:
    run = check.run or import_module(f"reportgen.checks.{check.name}.compute").run
    permitted = [name for name, how in inputs.spec.protected.items() if how.permitted]
    run(result := CheckResult(check, permitted=permitted), inputs, options)
    if repeated := [name for name, times in Counter(each.id for each in result.measurements).items() if times > 1]:
        raise ValueError(f"two measurements share the key {repeated[0]}")
    if check.run and (fault := next(_faults(result), None)):
        raise ValueError(fault)
    return result


def _faults(result: CheckResult) -> Iterator[str]:
    """A plugin's mistakes that would otherwise surface only when the pack is drawn."""
    if not any(section.id == result.check.name for section in result.sections):
        yield "Call `result.section`, which is where the findings are shown."
    if not all(isinstance(m.estimate, Estimate) and (VALUE in m.says or not m.says) for m in result.measurements):
        yield "Give `result.add` an estimate, such as `rate` makes, and put VALUE in `says` with an f-string."
    for block in (block for section in result.sections for block in section.blocks):
        if isinstance(block, Table):
            fits = [len(row) == len(block.columns) for row in block.rows]
            if not all(fits) or not all(isinstance(cell, str | Figure) for row in block.rows for cell in row):
                yield "Give each row of a table one cell for each column: text, or a measurement's `cell`."
        elif isinstance(block, Chart):
            panels = block.panels if isinstance(block.panels, tuple | list) else [None]
            is_sound = all(isinstance(panel, Panel) and panel.style in get_args(Style) for panel in panels)
            if not (is_sound and all(isinstance(p, Point) for a in block.panels for b in a.series for p in b.points)):
                yield f"Give a chart a tuple of panels of `point`s, in the styles {listing(get_args(Style))}."


def _attempt(
    check: Check, inputs: Inputs, options: CheckOptions, record: CheckRecord
) -> tuple[CheckRecord, CheckResult]:
    try:
        result = run_check(check, inputs, options)
        return replace(record, method=result.method.strip()), result
    except NotAssessed as lack:
        record = replace(record, state="no_inputs", reason=str(lack))
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        # The error's own text may quote data or paths, so only its type reaches the pack.
        own = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__]
        where = f" at line {own[0].lineno} of {Path(own[0].filename).name}" if own else ""
        log.error("The %s check crashed%s: %r", check.name, where, error, exc_info=log.isEnabledFor(logging.DEBUG))
        reason = f"It stopped with an error ({type(error).__name__}); the build's log has the details."
        record = replace(record, state="crashed", reason=reason)
    return record, CheckResult(check)
