import os
import shutil

import pytest


@pytest.fixture(scope="session", autouse=True)
def _empty_cache(tmp_path_factory):
    os.environ["RIBOZYME_VERIFY"] = "1"
    os.environ["RIBOZYME_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def system_clang():
    found = next(filter(None, map(shutil.which, ["clang-22", "clang"])), None)
    return found or pytest.skip("needs an installed clang")


def pytest_addoption(parser):
    parser.addoption("--all-libraries", action="store_true", help="run every program in tests/libraries")
