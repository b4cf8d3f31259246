"""Run the checks that a spec asks for. One that crashes does not lose the rest."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from importlib import import_module

from reportgen.core.check import Check
from reportgen.core.result import CheckResult
from reportgen.data.inputs import Inputs
from reportgen.errors import InputError, NotAssessed
from reportgen.results import CheckRecord
from reportgen.spec.limits import CheckOptions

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
    run(result := CheckResult(check), inputs, options)
    if repeated := [name for name, times in Counter(each.id for each in result.measurements).items() if times > 1]:
        raise ValueError(f"two measurements share the key {repeated[0]}")
    if check.run and not any(section.id == check.name for section in result.sections):
        raise ValueError("it must call `result.section`, which is where its findings are shown")
    return result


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
    except Exception as error:
        # The error's own text may quote data or paths, so only its type reaches the pack.
        log.error("The %s check crashed: %r", check.name, error, exc_info=log.isEnabledFor(logging.DEBUG))
        reason = f"It stopped with an error ({type(error).__name__}); the build's log has the details."
        record = replace(record, state="crashed", reason=reason)
    return record, CheckResult(check)
