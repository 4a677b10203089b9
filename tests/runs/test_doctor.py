import os
import shutil
import subprocess

import pytest


@pytest.fixture
def bare_path(tmp_path):
    """A PATH that has git alone."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    return folder


def doctor(project, path):
    result = project.boss("doctor", "--json", env=os.environ | {"PATH": str(path)})
    return result.code, {check["name"]: check for check in result.json["checks"]}


def test_every_problem_comes_with_its_fix(folder, bare_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    folder.write({".boss/config.toml": "[agent]\ntimeout = 1\n"})
    code, checks = doctor(folder, bare_path)
    assert code == 1
    assert {name: check["status"] for name, check in checks.items()} == {
        **dict.fromkeys(("config", "git", "agent"), "problem"),
        **dict.fromkeys(("toolchains", "sandbox", "browser"), "warning"),
    }
    assert all(check["fix"] for check in checks.values())


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [("echo 10.0.0", "ok", 0), ("echo '2.1.9 (Claude Code)'", "warning", 0), ("exit 1", "problem", 1)],
)
def test_an_agent_s_version_is_checked(project, bare_path, body, status, code):
    (bare_path / "claude").write_text(f"#!/bin/sh\n{body}\n")
    (bare_path / "claude").chmod(0o755)
    exit_code, checks = doctor(project, bare_path)
    assert (exit_code, checks["claude"]["status"]) == (code, status)
    assert project.is_clean()


def test_the_stub_that_npm_leaves_is_a_broken_install(project, bare_path):
    (bare_path / "claude").write_text('echo "Error: claude native binary not installed." >&2\nexit 1\n')
    (bare_path / "claude").chmod(0o755)
    code, checks = doctor(project, bare_path)
    run = project.boss("build", "Greet", "--json", env=os.environ | {"PATH": str(bare_path)})
    assert (code, run.code) == (1, 2)
    for fix in (checks["claude"]["fix"], run.output):
        assert "npm install -g --allow-scripts=@anthropic-ai/claude-code " in fix


@pytest.mark.parametrize(("passphrase", "status"), [("", "ok"), ("secret", "problem")])
def test_signing_is_tried_as_a_run_would_sign(project, bare_path, tmp_path, monkeypatch, passphrase, status):
    for name in ("SSH_AUTH_SOCK", "SSH_ASKPASS", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    (bare_path / "ssh-keygen").symlink_to(shutil.which("ssh-keygen"))
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", tmp_path / "key"], check=True
    )
    for name, value in {
        "commit.gpgsign": "yes",
        "gpg.format": "ssh",
        "user.signingkey": tmp_path / "key",
    }.items():
        project.git("config", name, str(value))
    objects = project.git("count-objects")
    git = doctor(project, bare_path)[1]["git"]
    assert (git["status"], "ssh-add" in git["fix"]) == (status, bool(passphrase))
    assert project.git("count-objects") == objects


def test_a_git_that_is_too_old_is_named(project, bare_path):
    (bare_path / "git").unlink()
    old = f'case "$*" in *--version) echo git version 2.25.1;; *) exec {shutil.which("git")} "$@";; esac'
    (bare_path / "git").write_text(f"#!/bin/sh\n{old}\n")
    (bare_path / "git").chmod(0o755)
    assert "needs git 2.29 or later" in doctor(project, bare_path)[1]["git"]["detail"]


def test_a_misspelt_role_is_pointed_out(project, bare_path):
    project.write({".boss/config.toml": "[agent.roles.reviwer]\n[agent.roles.reviewer]\n[agent.roles.qa]\n"})
    assert "reviwer" in doctor(project, bare_path)[1]["roles"]["detail"]


def test_the_config_is_printed_for_tests_that_boss_cannot_run(project, bare_path):
    project.commit(dict.fromkeys(["go.mod", "a.go", "api/pom.xml", "api/src/test/java/CartTest.java"], ""))
    _, checks = doctor(project, bare_path)
    assert checks["project"]["detail"] == "go in .: go build, go vet"
    project.write({".boss/config.toml": checks["settings"]["fix"].partition("\n\n")[2]})
    _, checks = doctor(project, bare_path)
    assert (checks["config"]["status"], "settings" in checks) == ("ok", False)
    assert checks["tests"]["detail"].startswith("mvn is not installed")
