"""Run the checks that a spec asks for. One that crashes does not lose the rest."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from reportgen.checks import NAMES, ON_REQUEST, load_check
from reportgen.checks.base import Check, NotAssessed, Sheet
from reportgen.errors import InputError
from reportgen.results import CheckRecord
from reportgen.spec.limits import CheckOptions

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

log = logging.getLogger("reportgen")

_DECISIVE = {"definition", "limits", "intersections", "benchmark_min_people", "benchmark_min_share"}


@dataclass(frozen=True)
class Run:
    check: Check
    options: CheckOptions | None
    record: CheckRecord
    sheet: Sheet
    """Empty unless the check ran."""

    @property
    def was_demanded(self) -> bool:
        """Whether it runs only on request, so that a release is held if it could not."""
        return self.check.name in ON_REQUEST and self.record.state == "no_inputs"


def run_checks(inputs: Inputs, only: Collection[str] | None, progress: Callable[[str], None]) -> Iterator[Run]:
    """The checks that read the data or, once `inputs.so_far` is set, those that read their results."""
    for name in NAMES:
        if name in ON_REQUEST and inputs.spec.checks.get(name) is None and name not in (only or ()):
            continue
        check = load_check(name)
        if check.reads_results != (inputs.so_far is not None):
            continue
        options = inputs.spec.checks[name] if name in inputs.spec.checks else check.options()
        judged = options.model_dump(mode="json", include=_DECISIVE, exclude_defaults=True) if options else {}
        record = CheckRecord(name=name, title=check.title, state="ran", options=judged)
        sheet = Sheet(name, check.metrics)
        if options is None:
            record = replace(record, state="switched_off", reason=f"Switched off by `checks.{name}: false`.")
        elif only is not None and name not in only:
            record = replace(record, state="left_out", reason="Left out by `--only`.")
        else:
            progress(f"Checking: {check.title}")
            record, sheet = _attempt(check, inputs, options, record)
        yield Run(check, options, record, sheet)


def _attempt(check: Check, inputs: Inputs, options: CheckOptions, record: CheckRecord) -> tuple[CheckRecord, Sheet]:
    try:
        sheet = check.run(inputs, options)
        if repeated := [name for name, times in Counter(r.id for r in sheet.readings).items() if times > 1]:
            raise AssertionError(f"two measures share the key {repeated[0]}")
        return replace(record, method=sheet.method.strip()), sheet
    except NotAssessed as lack:
        record = replace(record, state="no_inputs", reason=str(lack))
    except InputError:
        raise
    except Exception as error:
        # The error's own text may quote data or paths, so only its type reaches the pack.
        log.error("The %s check crashed: %r", check.name, error, exc_info=log.isEnabledFor(logging.DEBUG))
        reason = f"It stopped with an error ({type(error).__name__}); the build's log has the details."
        record = replace(record, state="crashed", reason=reason)
    return record, Sheet(check.name, check.metrics)
