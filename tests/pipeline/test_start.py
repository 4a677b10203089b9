"""What is refused before an agent is paid or a file is written."""

import os
import socket
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boss.pipeline import arguments
from boss.system.names import SAFE_NAME
from tests.support.pipeline_rules import REQUIREMENT


def listing(project):
    return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}


def refused(project, *arguments, agent=("--agent", "command:false"), env=None):
    before = listing(project)
    result = project.boss("run", *arguments, *agent, env=env)
    assert result.code == 2, result.output
    assert listing(project) == before
    return result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" \n"], "requirement is empty"),
        (["missing.md"], "no file missing.md"),
        (["x" * 100_001], "limit of 100 kB"),
        ([REQUIREMENT, "--feature", "../up"], "cannot be a feature's name"),
        ([REQUIREMENT, "--pack", "huge"], "Choose from api-only, core, default, solana-contract"),
        ([REQUIREMENT, "--continue-from", "3"], "Stage 3 needs"),
        ([REQUIREMENT, "--record", "inside"], "outside it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments(folder, arguments, cause):
    assert cause in refused(folder, *arguments)


def test_a_dirty_tree(project):
    project.write({"draft.txt": "mine"})
    message = refused(project, REQUIREMENT)
    assert "draft.txt" in message
    assert "git stash -u" in message


def test_files_that_are_in_no_repository(folder):
    folder.write({".env": "SECRET=1"})
    assert "not a git repository: .env" in refused(folder, REQUIREMENT)


def test_no_agent_says_how_to_get_one_and_offers_the_demo(folder):
    message = refused(folder, REQUIREMENT, agent=())
    assert "npm install" in message
    assert "demo" in message


def test_no_git_identity(folder):
    env = {name: value for name, value in os.environ.items() if name != "EMAIL"}
    assert "git config --global user.email" in refused(
        folder, REQUIREMENT, env=env | {"GIT_CONFIG_GLOBAL": os.devnull}
    )


def test_a_port_in_use(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        project.commit({".boss/config.toml": f"[deploy]\nport = {port}\n"})
        assert f"{port} is already in use" in refused(project, REQUIREMENT)


def test_an_ignored_boss_folder(project):
    project.commit({".gitignore": ".boss/\n"})
    assert "git ignores .boss/" in refused(project, REQUIREMENT)


def test_the_solana_pack_without_its_toolchain(project):
    assert "anchor" in refused(project, REQUIREMENT, "--pack", "solana-contract")


@pytest.mark.parametrize(
    ("pack", "cause"),
    [
        ("{", "is not a valid pack"),
        ('{"config": {"agents": ["boss-pm", "boss-wizard"]}}', "unknown agents: wizard"),
        ('{"config": {"agents": ["boss-pm"]}}', "no developer"),
        ('\ufeff{"config": {"gates": ["gate9"]}}\r\n', "no gate called 'gate9'"),
        ('{"config": {"gate": ["security-audit"]}}', "Did you mean `gates`?"),
        ('{"config": {"skipUi": true}}', "Did you mean `skipUI`?"),
    ],
)
def test_a_faulty_project_pack(project, pack, cause):
    project.commit({".boss/packs/mine/pipeline.json": pack})
    assert cause in refused(project, REQUIREMENT, "--pack", "mine")


@given(st.text() | st.sampled_from(["templates", "书签管理", "-" * 90, "a" * 300]))
def test_any_requirement_gives_a_safe_name(requirement):
    assert SAFE_NAME.fullmatch(arguments.feature_dir_for(Path(), None, requirement).name)


def test_a_comment_above_the_requirement_is_not_its_title():
    assert arguments.title_of("<!-- Exported\r\non Monday -->\r\n# Notes\r\nKeep them.") == "Notes"
    assert arguments.title_of("<!-- only this -->") == "<!-- only this -->"


def test_requirements_in_another_script_get_different_names():
    assert (
        arguments.feature_dir_for(Path(), None, "书签 API").name
        != arguments.feature_dir_for(Path(), None, "笔记 API").name
    )
