import itertools
import json
import subprocess

import pytest

from boss.state.run_dirs import feature_dir
from boss.system import lock
from tests.support.projects import BOSS

WAY_TO = {
    "pending": [],
    "running": ["running"],
    "completed": ["running", "completed"],
    "failed": ["running", "failed"],
    "retrying": ["running", "failed", "retrying"],
    "skipped": ["skipped"],
}
LEGAL = {
    ("pending", "running"),
    ("pending", "skipped"),
    ("running", "completed"),
    ("running", "failed"),
    ("failed", "retrying"),
    ("retrying", "running"),
    ("completed", "running"),
}


@pytest.fixture
def boss(cli):
    assert cli("init", "shop").exit_code == 0
    return cli


def move(boss, stage, *statuses):
    for status in statuses:
        assert boss("stage", "update", "shop", stage, status).exit_code == 0


def state(folder):
    return json.loads(folder.read(".boss/shop/.meta/execution.json"))


def test_init_makes_seven_placeholders_and_leaves_written_files_alone(boss, folder):
    assert len(list((folder.root / ".boss/shop").glob("*.md"))) == 7
    assert state(folder)["status"] == "initialized"
    folder.write({".boss/shop/prd.md": "Mine"})
    assert boss("init", "shop").exit_code == 0
    assert folder.read(".boss/shop/prd.md") == "Mine"


def test_init_copies_the_templates_that_the_project_lacks(boss, folder):
    folder.write({".boss/templates/prd.md.template": "Ours"})
    assert boss("init", "shop", "--template").exit_code == 0
    assert len(list((folder.root / ".boss/templates").iterdir())) == 7
    assert folder.read(".boss/templates/prd.md.template") == "Ours"


@pytest.mark.parametrize("name", ["../out", "a/b", "/tmp", "..", ".meta", "Shop", "a-", "", "plugins", "a\n"])
@pytest.mark.parametrize("command", [["init", "NAME"], ["stage", "update", "NAME", 1, "running"]])
def test_a_name_cannot_reach_outside_its_folder(boss, tmp_path, name, command):
    before = set(tmp_path.rglob("*"))
    result = boss(*[name if word == "NAME" else word for word in command])
    assert (result.exit_code, "cannot be a feature's name" in result.output) == (2, True)
    assert set(tmp_path.rglob("*")) == before


def test_an_empty_git_folder_further_up_is_not_the_project(cli, folder, tmp_path):
    (tmp_path / ".git").mkdir()
    cli("init", "shop")
    assert (folder.root / ".boss/shop").is_dir()


def test_an_unknown_feature_is_not_created(boss, folder):
    result = boss("stage", "check", "other")
    assert (result.exit_code, "boss init other" in result.output) == (2, True)
    assert not (folder.root / ".boss/other").exists()


@pytest.mark.parametrize(("old", "new"), list(itertools.product(WAY_TO, WAY_TO)))
def test_the_transition_table(boss, folder, old, new):
    move(boss, 1, *WAY_TO[old])
    code = boss("stage", "update", "shop", 1, new).exit_code
    assert (code, state(folder)["stages"]["1"]["status"]) == ((0, new) if (old, new) in LEGAL else (1, old))


def test_stages_start_in_order(boss):
    move(boss, 2, "skipped")
    assert boss("stage", "check", "shop", 3, "--can-proceed").exit_code == 1
    refused = boss("stage", "update", "shop", 3, "running")
    assert (refused.exit_code, "waits for stage 1" in refused.output) == (1, True)
    move(boss, 1, "running", "completed")
    assert json.loads(boss("stage", "check", "shop", 3, "--can-proceed", "--json").stdout)["allowed"]
    move(boss, 3, "running")


def test_retries_end_at_the_limit_by_either_command(boss, folder):
    assert boss("stage", "retry", "shop", 1).exit_code == 1
    move(boss, 1, "running")
    for _ in range(2):
        move(boss, 1, "failed")
        assert boss("stage", "check", "shop", 1, "--can-retry").exit_code == 0
        assert boss("stage", "retry", "shop", 1).exit_code == 0
    boss("stage", "update", "shop", 1, "failed", "--reason", "覆盖率不足")
    assert boss("stage", "check", "shop", 1, "--can-retry").exit_code == 1
    assert boss("stage", "retry", "shop", 1).exit_code == 1
    assert boss("stage", "update", "shop", 1, "retrying").exit_code == 1
    after = state(folder)
    assert (after["status"], after["metrics"]["retryTotal"]) == ("failed", 2)
    assert after["stages"]["1"]["failureReason"] == "覆盖率不足"


def test_timings_artifacts_and_the_overall_status_are_recorded(boss, folder):
    move(boss, 1, "running")
    assert state(folder)["status"] == "running"
    boss("stage", "update", "shop", 1, "completed", "--artifact", "prd.md", "--artifact", "架构.md")
    for stage in (2, 3, 4):
        move(boss, stage, "skipped")
    after = json.loads(boss("stage", "check", "shop", "--json").stdout)
    assert after == state(folder)
    assert (after["status"], list(after["metrics"]["stageTimings"])) == ("completed", ["1"])
    assert after["stages"]["1"]["startTime"] <= after["stages"]["1"]["endTime"]
    assert "artifacts: prd.md, 架构.md" in boss("stage", "check", "shop", "--summary").output


def test_a_gate_result_given_by_hand_is_only_a_claim(boss, folder):
    shown = boss("stage", "update", "shop", 1, "running", "--gate", "gate1", "--gate-passed").output
    assert "gate1: claimed passed, not checked by Boss" in shown
    after = state(folder)
    assert after["stages"]["1"]["gateResults"]["gate1"]["source"] == "manual"
    assert (after["qualityGates"], after["metrics"]["gatePassRate"]) == ({}, None)


@pytest.mark.parametrize(
    "flags", [["--gate", "g"], ["--gate-passed"], ["--gate", "g", "--gate-passed", "--gate-failed"]]
)
def test_half_a_claim_changes_nothing(boss, folder, flags):
    assert boss("stage", "update", "shop", 1, "running", *flags).exit_code == 2
    assert state(folder)["status"] == "initialized"


def test_a_live_run_keeps_its_stages_to_itself(boss, folder):
    with lock.exclusive(feature_dir(folder.root, "shop").lock_file, what="shop"):
        refused = boss("stage", "update", "shop", 1, "running")
        assert (refused.exit_code, "is working on shop" in refused.output) == (2, True)
        assert boss("stage", "check", "shop").exit_code == 0
    assert state(folder)["status"] == "initialized"


@pytest.mark.slow
def test_twenty_writers_at_once_lose_nothing(folder):
    """They also race to create the journal and import the folder."""
    folder.write({".boss/shop/.meta/execution.json": '{"stages": {"1": {"status": "running"}}}'})
    names = [f"part-{number}.md" for number in range(20)]
    command = [*BOSS, "stage", "update", "shop", "1", "running", "--artifact"]
    writers = [subprocess.Popen([*command, name], cwd=folder.root) for name in names]
    assert [writer.wait() for writer in writers] == [0] * 20
    assert sorted(state(folder)["stages"]["1"]["artifacts"]) == sorted(names)
    assert [path.name for path in folder.root.rglob("execution.*.json")] == ["execution.original.json"]


@pytest.mark.parametrize(
    "damage", [b"", b'{"stages": {"1', b"\xff\xfe\x00", b'{"status": "completed"}', None]
)
@pytest.mark.parametrize("command", [["check", "shop"], ["update", "shop", 1, "completed"]])
def test_a_damaged_export_is_kept_and_rebuilt(boss, folder, damage, command):
    boss("stage", "update", "shop", 1, "running", "--artifact", "prd.md")
    export = folder.root / ".boss/shop/.meta/execution.json"
    export.unlink() if damage is None else export.write_bytes(damage)
    assert boss("stage", *command).exit_code == 0
    assert (state(folder)["status"], state(folder)["stages"]["1"]["artifacts"]) == ("running", ["prd.md"])
    assert damage is None or export.with_name("execution.damaged.json").read_bytes() == damage
