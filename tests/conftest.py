import os
from pathlib import Path

import pytest

os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy and torch load

from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["RADIO_GYM_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def repository():
    return Path(__file__).parent.parent
