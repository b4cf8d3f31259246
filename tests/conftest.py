import os
import re
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failed_if_unexpected_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_if_unexpected_skip((yield))


def failed_if_unexpected_skip(report):
    """Where REPORTGEN_EXPECTED_SKIPS is set, as in CI, a skip fails unless that pattern is found in its reason."""
    expected = os.environ.get("REPORTGEN_EXPECTED_SKIPS")
    if expected is not None and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not (expected and re.search(expected, reason)):
            report.outcome, report.longrepr = "failed", f"Unexpected skip. {reason}"
    return report


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of the project."""
    folder = os.environ.get("REPORTGEN_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set REPORTGEN_DATA to the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    if not os.environ.get("REPORTGEN_SPARK"):
        pytest.skip("set REPORTGEN_SPARK to a Spark master, such as local-cluster[2,1,1024]")
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master(os.environ["REPORTGEN_SPARK"]).config(map=settings).getOrCreate()
    yield session
    session.stop()
