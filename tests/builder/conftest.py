import pytest

from tests.support.builds import Builds
from tests.support.tested_projects import TINY_TOOLCHAIN


@pytest.fixture
def builds(project, script, monkeypatch):
    """`boss build` in a repository that has no tests."""
    monkeypatch.chdir(project.root)
    return Builds(project, script)


@pytest.fixture
def tested(builds):
    """`boss build` in a repository whose tests Boss can run."""
    builds.project.commit({".boss/config.toml": TINY_TOOLCHAIN})
    return builds
