"""Boss as users get it: from a wheel, from a git URL, and from a clone on a machine without uv."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.projects import Project

pytestmark = pytest.mark.slow
CHECKOUT = Project(Path(__file__).parents[1])
ROLES = {"pm", "tech-lead", "reviewer", "qa"}


@pytest.fixture
def clone(tmp_path):
    """The checkout's files as they stand, committed in a repository of their own."""
    copy = Project(tmp_path / "clone")
    for name in CHECKOUT.git("ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (CHECKOUT.root / name).is_file():
            (copy.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(CHECKOUT.root / name, copy.root / name)
    copy.git("init", "--quiet")
    copy.commit({})
    return copy.root


def machine_with(folder, **programs):
    """An environment with no git identity, whose PATH has Python, git and `programs` alone."""
    folder.mkdir()
    usual = {name: shutil.which(name) for name in ("sh", "dirname", "git")}
    for name, target in (usual | {"python3": Path(sys.executable).resolve()} | programs).items():
        (folder / name).symlink_to(target)
    kept = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    return kept | {"PATH": str(folder), "GIT_CONFIG_GLOBAL": os.devnull}


def run(*command, cwd, env=None):
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)


def install(uv, package, folder):
    """Returns the content of each of Boss's files there."""
    tools = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    subprocess.run(
        [uv, "tool", "install", "--quiet", package], cwd=folder.parent, env=os.environ | tools, check=True
    )
    assert run(folder / "bin" / "boss", "--version", cwd=folder).returncode == 0
    (top,) = folder.glob("tools/*/lib/*/site-packages/boss")
    files = (path for path in top.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(top): path.read_bytes() for path in files}


def test_a_wheel_and_a_git_url_install_the_same_whose_demo_ends_at_a_url(clone, tmp_path):
    uv = os.environ.get("UV") or shutil.which("uv")
    subprocess.run([uv, "build", "--quiet", "--out-dir", tmp_path / "dist"], cwd=clone, check=True)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    assert install(uv, wheel, tmp_path / "wheel") == install(uv, f"git+{clone.as_uri()}", tmp_path / "git")
    shutil.rmtree(clone)
    env = machine_with(tmp_path / "bin", uv=uv)
    boss, demo = tmp_path / "wheel" / "bin" / "boss", Project(tmp_path / "boss-demo")

    try:
        done = run(boss, "demo", "--json", cwd=tmp_path, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "are recorded" in done.stderr
        assert (
            "A prompt has changed" not in run(boss, "status", "split-expenses", cwd=demo.root, env=env).stdout
        )
        page = httpx.get(json.loads(done.stdout)["url"], trust_env=False)
        assert page.is_success
        assert "<form" in page.text
    finally:
        run(boss, "app", "stop", "split-expenses", cwd=demo.root, env=env)
    assert demo.is_clean()
    assert "so it starts no browser" in demo.read(".boss/split-expenses/summary-report.md")


def test_the_recording_is_a_host_run_that_plans_reviews_and_tests():
    paths = (CHECKOUT.root / "src/boss/pipeline/demo/recording").glob("*.json")
    answers = [json.loads(path.read_text()) for path in paths]
    assert {answer["agent"] for answer in answers} == {"host"}
    assert {answer["role"] for answer in answers} >= ROLES


def test_a_clone_sets_itself_up_and_says_how_to_get_an_agent(clone, tmp_path):
    env = machine_with(tmp_path / "bin")
    done = run("./boss", "-C", "../bookmarks", "run", "a bookmarks API", cwd=clone, env=env)
    assert done.returncode == 2, done.stderr
    assert "npm install" in done.stderr
    assert "boss demo" in done.stderr
    assert Project(clone).is_clean()
