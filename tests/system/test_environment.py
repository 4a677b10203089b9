import asyncio
import os
import shlex
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from boss.config.deploy import DeployConfig
from boss.deploy import app_server
from boss.deploy.launch import Launch
from boss.system import sandbox
from boss.system.environment import Environment, Isolation, NoSandbox, UserEnvironment
from boss.system.git import Git
from tests.support.projects import Project

PYTHON = shlex.quote(sys.executable)
needs_bubblewrap = pytest.mark.skipif(
    not (shutil.which("bwrap") or shutil.which("sandbox-exec")), reason="no sandbox is installed"
)
both_ways = pytest.mark.parametrize("mode", [pytest.param(None, marks=needs_bubblewrap), False])


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Made-up files in place of this machine's."""
    home = Project(tmp_path / "home")
    home.write({".aws/credentials": "made up", ".ssh/id_test": "made up", ".npmrc": "fund=false\n"})
    monkeypatch.setenv("HOME", str(home.root))
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def environment(project, tmp_path):
    project.git("worktree", "add", "--quiet", "--detach", str(tmp_path / "tree"))
    return lambda **settings: Environment(tmp_path / "tree", project.root, Isolation(**settings))


def run(environment, command):
    return asyncio.run(environment.run(command, timeout_s=60))


def seen(environment):
    return dict(entry.split("=", 1) for entry in run(environment, ["env", "-0"]).text.split("\0") if entry)


@pytest.fixture
def no_bubblewrap(tmp_path, monkeypatch):
    if sys.platform == "darwin":
        pytest.skip("macOS always has its sandbox")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bwrap").write_text("#!/bin/sh\necho no namespaces >&2; exit 1\n")
    (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")


WITHHELD = {
    "AWS_SECRET_ACCESS_KEY": "x",
    "AWS_ACCESS_KEY_ID": "x",
    "GITHUB_TOKEN": "x",
    "NPM_TOKEN": "no index uses it",
    "UV_PUBLISH_TOKEN": "x",
    "PGPASSWORD": "x",
    "MYSQL_PWD": "x",
    "stripe_api_key": "x",
    "SSH_AUTH_SOCK": "/nowhere",
    "ANYTHING": "ghp_" + "a" * 36,
    "SHOP": "https://me:pw@shop.invalid",
    "DATABASE_URL": "postgres://db.invalid/prod",
    "STORE": "mongodb://localhost:1,db.invalid:2/prod",
    "SOCKET_OR_NOT": "postgresql:///prod?host=db.invalid",
    "JDBC": "jdbc:sqlserver://db.invalid;databaseName=prod",
    "ConnectionStrings__Main": "Server=db.invalid,1433;Database=prod",
    "PGHOST": "db.invalid",
    "REDIS_HOST": "10.0.0.7",
}
PASSED = {
    "TEST_DATABASE_URL": "postgres://test:test@localhost:5432/test",
    "REDIS_URL": "redis://[::1]:6379",
    "DB_HOST": "127.0.0.1",
    "DB_PORT": "5432",
    "SQL_URL": "sqlite:///test.db",
    "API_URL": "https://api.invalid",
    "TOKENIZERS_PARALLELISM": "false",
    "GIT_AUTHOR_NAME": "Ada",
    "KEYBOARD": "us",
    "PIP_EXTRA_INDEX_URL": "https://me:pw@index.invalid/simple",
    "UV_INDEX_WORK_PASSWORD": "pw",
}


@both_ways
def test_secrets_and_other_hosts_databases_are_withheld_unless_named(environment, project, monkeypatch, mode):
    withheld = WITHHELD | {"SHOP_FILE": f"{project.root}/shop.db", "DATA_DIR": f"{project.root}/data"}
    for name, value in (withheld | PASSED).items():
        monkeypatch.setenv(name, value)
    variables = seen(environment(sandbox=mode))
    assert {name: variables[name] for name in withheld | PASSED if name in variables} == PASSED
    named = seen(environment(sandbox=mode, pass_env=["DATABASE_URL", "AWS_*"]))
    assert set(named) & set(withheld) == {"DATABASE_URL", "AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID"}
    assert set(seen(UserEnvironment(project.root))) >= set(withheld)


def test_a_private_index_keeps_its_login_and_no_other_is_lent(environment, project, home, monkeypatch):
    project.write({".npmrc": "//npm.invalid/:_authToken=${WORK_TOKEN}\n"})
    logins = "machine index.invalid login me password one\nmachine cloud.invalid login me password two\n"
    home.write({".netrc": logins, ".config/pip/pip.conf": "[global]\nindex-url = https://index.invalid/\n"})
    monkeypatch.setenv("WORK_TOKEN", "three")
    said = run(environment(), "cat ~/.netrc ~/.config/pip/pip.conf; echo $WORK_TOKEN").text
    assert [word in said for word in ("one", "two", "three", "index-url")] == [True, False, True, True]


@both_ways
def test_the_home_folder_is_scratch_but_toolchains_and_caches_are_the_users(environment, home, mode):
    home.write({".pyenv/version": "3.11", ".npm/old": "cached", ".todo": "mine"})
    command = "echo > ~/.todo; touch ~/.npm/new ~/.cache/uv/new; cat ~/.pyenv/version ~/.npm/old ~/.aws/*"
    assert run(environment(sandbox=mode), command).text == "3.11cached"
    assert (home.read(".todo"), home.read(".npm/new")) == ("mine", "")
    assert run(environment(sandbox=mode), "test -f ~/.cache/uv/new").ok
    assert run(environment(sandbox=mode, readable=["~/.aws"]), "cat ~/.aws/credentials").text == "made up"
    assert not run(environment(sandbox=mode), "cat ~/.aws/credentials").ok


@needs_bubblewrap
def test_the_users_checkout_data_and_credentials_are_out_of_reach(environment, project, home, tmp_path):
    private = {"shop.db": "rows", "api/.env": "A=1", "pg/PG_VERSION": "16"}
    project.write(private | {"data/todos.json": "[1]"})
    mine, tree = project.root, tmp_path / "tree"
    hidden = [*(mine / name for name in private), home.root / ".aws/credentials", home.root / ".ssh/id_test"]
    assert run(environment(), f"cat {shlex.join(map(str, hidden))} {mine}/README.md").text == "# Project\n"
    for path in (mine / "shop.db", mine / "data/todos.json", mine / ".git/config", tree / ".git"):
        before = path.read_bytes()
        run(environment(), f"echo > {path}; rm -f {path}")
        assert path.read_bytes() == before
    (home.root / ".bash_history").symlink_to(os.devnull)
    assert run(environment(), "echo > /dev/null").ok
    assert not run(environment(), f"touch {home.root}/new").ok
    assert run(environment(writable=[str(home.root)]), f"touch {home.root}/new").ok
    assert run(environment(), f"touch own {tmp_path}/shared && git status --short").text == "?? own\n"
    assert not run(environment(sandbox=True), f"touch {tmp_path}/shared").ok
    assert run(environment(sandbox=True), "touch own $TMPDIR/own").ok


@needs_bubblewrap
@pytest.mark.parametrize("mode", [None, True])
def test_a_trial_app_is_found_and_ended_even_if_it_goes_to_the_background(environment, mode):
    async def tried():
        start = f"setsid {PYTHON} -m http.server --bind $HOST $PORT &"
        async with app_server.run_temporarily(
            environment(sandbox=mode), Launch(start=start), DeployConfig()
        ) as app:
            return app.health.status, app.processes, app.processes.members()

    status, processes, members = asyncio.run(tried())
    assert (status, bool(members), processes.members()) == (200, True, [])


@both_ways
def test_a_missing_program_and_an_orphan_are_handled_as_outside(environment, mode):
    assert run(environment(sandbox=mode), ["no-such-program"]).could_not_start
    orphan = int(run(environment(sandbox=mode), "setsid sleep 600 >/dev/null 2>&1 & echo $!").text)
    assert not psutil.pid_exists(orphan) or psutil.Process(orphan).status() == psutil.STATUS_ZOMBIE


@pytest.mark.usefixtures("no_bubblewrap")
def test_without_a_sandbox_only_a_config_that_demands_one_stops(environment, home):
    assert seen(environment())["HOME"] != str(home.root)
    with pytest.raises(NoSandbox, match="no namespaces"):
        run(environment(sandbox=True), "true")


def test_the_profile_for_macos_puts_inner_rules_last(monkeypatch):
    monkeypatch.setattr(sandbox, "PROGRAM", "sandbox-exec")
    profile = sandbox.wrap("true", {Path('/a/"b/.env'): "hide", Path("/a"): "write"})[2]
    assert profile.splitlines()[-3:] == [
        '(allow file-write* (subpath "/a"))',
        '(deny file-read-data (subpath "/a/\\"b/.env"))',
        '(deny file-write* (subpath "/a/\\"b/.env"))',
    ]


def test_pnpm_is_held_to_the_users_store(environment, home, monkeypatch):
    monkeypatch.delenv("PNPM_HOME", raising=False)
    (environment().root / "pnpm-lock.yaml").touch()
    assert run(environment(), 'touch "$pnpm_config_store_dir/new" "$npm_config_store_dir/old"').ok
    assert sorted(path.name for path in home.root.glob("**/pnpm/store/*")) == ["new", "old"]


def test_git_hooks_get_no_provider_key(project, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.setenv("LINTER_TOKEN", "the user's own")
    hook = f'#!/bin/sh\necho "$OPENAI_API_KEY/$LINTER_TOKEN" > {tmp_path}/seen\n'
    project.write({"new": "", ".git/hooks/pre-commit": hook})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    asyncio.run(Git(project.root).commit("Add"))
    assert (tmp_path / "seen").read_text() == "/the user's own\n"
