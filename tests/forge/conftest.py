import pytest

from tests.support import github
from tests.support.epics import Epics
from tests.support.loopback import put_on_path


@pytest.fixture
def team(project, script, monkeypatch):
    """`boss build` and `boss epic`, in this process."""
    monkeypatch.chdir(project.root)
    return Epics(project, script)


@pytest.fixture
def hub(project, tmp_path, monkeypatch):
    """The project's origin, which the real gh reaches."""
    put_on_path(monkeypatch, "forges/bin/gh", tmp_path)
    with github.serving(tmp_path / "hub", monkeypatch) as served:
        project.git("remote", "add", "origin", f"https://{served.host}/acme/shop.git")
        project.git("push", "--quiet", "--set-upstream", "origin", "main")
        yield served


@pytest.fixture
def origin(project, tmp_path):
    """A remote that is not GitHub."""
    project.git("clone", "--quiet", "--bare", ".", str(tmp_path / "origin.git"))
    project.git("remote", "add", "origin", str(tmp_path / "origin.git"))
    return type(project)(tmp_path / "origin.git")
