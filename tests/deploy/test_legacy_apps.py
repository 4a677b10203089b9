"""Apps that the last release of Boss really started, in the person's checkout."""

from pathlib import Path

import httpx
import pytest

from boss.deploy.shell import LaunchFailed
from tests.support.apps import MIGRATE, add, app_of, configured, notes, released, seen
from tests.support.release import Release

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return Release.unpacked(tmp_path_factory.mktemp("release"))


@pytest.mark.parametrize("data", ['"var"', 'os.environ.get("DATA_DIR", "var")'])
def test_it_keeps_its_port_and_its_data_and_a_second_server_goes(release, project, data):
    files = configured(build="grep -o 'version.: [0-9]' app.py > bundle.js") | notes(1, data=data)
    files[".gitignore"] += "var/\nbundle.js\n"
    project.commit(files | {".boss/first/prd.md": "# First\n", ".boss/site/prd.md": "# Site\n"})
    second, url = (
        project.boss("app", "start", name, "--json", env=release.env).json["url"]
        for name in ("first", "site")
    )
    add(url, "milk")
    assert project.boss("app", "status", "first", "--json").json["url"] == url
    assert "app.py" in project.boss("app", "logs").stdout

    fails_for_real = MIGRATE + f"if os.environ['PORT'] in {url!r}: raise SystemExit(7)"
    commit = project.commit(notes(2, fails_for_real, data))
    project.git("revert", "--no-edit", "HEAD")
    with pytest.raises(LaunchFailed, match="exit 7"):
        released(project, commit=commit)
    assert (seen(url)["version"], seen(url)["notes"], seen(url)["columns"]) == (1, ["milk"], 1)

    add(url, "eggs")
    assert released(project, notes(3, MIGRATE, data)).url == url
    add(url, "tea")
    project.git("clean", "-xfdq")
    assert released(project, notes(4, MIGRATE, data)).url == url
    now = seen(url)
    assert (now["version"], now["notes"], now["beside"]) == (4, *[["milk", "eggs", "tea"]] * 2)
    assert Path(app_of(project).state().current.root, "bundle.js").read_text().endswith("4\n")
    with pytest.raises(httpx.ConnectError):
        seen(second)


def test_a_tracked_file_that_it_has_written_is_its_data(release, project):
    app = {
        "app.py": notes(1, data='"var"')["app.py"].replace("beside.txt", "notes.csv"),
        "notes.csv": "seed\n",
    }
    files = configured() | app | {".boss/site/prd.md": "# Site\n"}
    commit = project.commit(files | {".gitignore": files[".gitignore"] + "var/\n"})
    add(url := project.boss("app", "start", "site", "--json", env=release.env).json["url"], "milk")
    released(project, commit=commit)
    assert seen(url)["beside"] == ["seed", "milk"]
