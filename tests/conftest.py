import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of the project."""
    folder = os.environ.get("REPORTGEN_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set REPORTGEN_DATA to the folder of public data sets")
    return Path(folder).resolve()
