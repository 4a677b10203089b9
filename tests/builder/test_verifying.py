"""What an implementer cannot get away with, and what it may honestly do."""

from pathlib import Path

import pytest

from tests.support.build_rules import work_answer
from tests.support.builds import EPIC, GREET, INTENT, SPEC, TESTED_GREET, spec_text

pytestmark = pytest.mark.slow

QUICKLY = ("--review", "none")
FAILED = "implementation verification failed"
NO_FIXES = {".boss/config.toml": "[build]\nfix_attempts = 0\n"}


def corrects(task, command, replacement):
    correction = {"command": command, "replacement": replacement, "reason": "The file has another name."}
    return {"id": task, "write": GREET, "answer": work_answer(GREET, corrections=[correction])}


def test_a_claim_of_success_with_no_change_is_not_done(builds):
    old = builds.project.git("rev-parse", "HEAD")
    spec = spec_text("ready-for-dev", f"baseline_revision: '{old}'\n")
    builds.project.commit(NO_FIXES | GREET | {SPEC: spec})
    litter = {"__pycache__/x.pyc": "", SPEC: spec_text("done")}
    assert (
        "no file has changed" in builds.blocked(FAILED, SPEC, files=litter, answer=work_answer(GREET)).result
    )


def test_a_failing_test_goes_back_with_its_evidence(tested):
    wrong = TESTED_GREET | {"greet.py": "def greet(name):\n    return name\n"}
    fix = {"id": "fix-1", "write": GREET, "answer": work_answer()}
    row = {"scenario": "A name", "input": "a | b", "expected": "Hello"}
    options = {"files": wrong, "plan": {"matrix": [row]}, "proofs": {"M1": ["test_greet.py::test_greets"]}}
    spec = tested.done(INTENT, *QUICKLY, rules=[fix], **options)
    assert "test_greets failed" in tested.prompt("fix-1")
    assert "matrix passed" in spec.result


def test_a_command_that_cannot_start_is_charged_no_attempt(builds):
    builds.project.commit(NO_FIXES)
    spec = builds.blocked(FAILED, INTENT, commands=["no-such-tool --check"])
    assert "command unavailable" in spec.result
    assert builds.script.ids == ["plan", "implement", "fix-1"]


def test_a_planners_wrong_command_is_corrected_in_the_open(builds):
    rules = [corrects("fix-1", "test -f hello.py", "test -f greet.py")]
    spec = builds.done(INTENT, *QUICKLY, commands=["test -f hello.py"], rules=rules)
    assert spec.commands == ["test -f greet.py"]
    assert "`test -f hello.py` became `test -f greet.py`" in spec.section("Spec Change Log")


@pytest.mark.parametrize("replacement", ["true", "false || true"])
def test_a_command_cannot_be_replaced_by_one_that_cannot_fail(builds, replacement):
    builds.project.commit({".boss/config.toml": "[agent]\nrepairs = 0\n"})
    builds.blocked(FAILED, INTENT, commands=["false"], rules=[corrects("implement", "false", replacement)])


def test_a_command_in_a_supplied_spec_cannot_be_changed(builds):
    builds.project.commit(
        NO_FIXES | {SPEC: spec_text("ready-for-dev", body="\n## Verification\n\n- `false`\n")}
    )
    assert builds.blocked(FAILED, SPEC, rules=[corrects("implement", "false", "ls")]).commands == ["false"]


def test_an_agent_cannot_change_the_contract_or_another_story(builds):
    builds.project.commit(EPIC)
    edits = {
        "epic/stories/1-greet.md": "Easier.",
        "epic/stories/2-part.md": spec_text("done"),
        "epic/stories.yaml": "",
    }
    spec = builds.done("--spec-folder", "epic", "--story", "1", *QUICKLY, files=GREET | edits)
    assert "Nobody is greeted." in spec.contract
    assert builds.project.git("show", "--name-only", "--format=").split() == [
        "epic/stories/1-greet.md",
        "epic/stories/1-greet.receipt.json",
        "greet.py",
    ]
    assert any("Put back epic/stories.yaml, epic/stories/1-greet.md" in text for text in builds.warnings())


def kept(builds, name):
    worktree = builds.script.calls[-1]["cwd"]
    assert any(worktree in text for text in builds.warnings())
    return Path(worktree, name).read_text()


@pytest.mark.parametrize("then", ["", " && git -C lib add . && git -C lib commit -qm Start"])
def test_work_in_a_nested_repository_blocks_and_stays(builds, then):
    builds.project.commit(NO_FIXES)
    files = GREET | {"lib/code.py": "x = 1\n"}
    builds.blocked("finalization left repository dirty", INTENT, files=files, run=f"git init -q lib{then}")
    assert kept(builds, "lib/code.py") == "x = 1\n"


def test_a_submodule_blocks_only_when_it_is_changed(builds):
    project = builds.project
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(project.root), "lib")
    project.git("config", "submodule.lib.ignore", "dirty")
    project.commit(NO_FIXES)
    builds.done(INTENT, *QUICKLY)
    builds.blocked(
        "finalization left repository dirty", "more", files={"lib/README.md": "new", "more.txt": ""}
    )
    assert kept(builds, "lib/README.md") == "new"


def test_generated_folders_stay_out_of_the_commit(builds):
    builds.done(INTENT, *QUICKLY, files=GREET | {"web/node_modules/left-pad/index.js": ""})
    assert "node_modules" not in builds.project.git("ls-files")
    assert builds.project.is_clean()


def test_a_hook_that_only_reformats_gets_a_second_try(builds):
    builds.hook("pre-commit", "grep -q tidy greet.py || { echo '# tidy' >> greet.py; exit 1; }")
    builds.done(INTENT, *QUICKLY)
    assert builds.project.git("show", "HEAD:greet.py").endswith("# tidy")
