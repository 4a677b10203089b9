"""Projects without version control, without a commit, and inside a larger repository."""

import pytest

from tests.support.build_rules import plan_answer, work_answer
from tests.support.builds import GREET, INTENT, SPEC, TESTED_GREET, Builds, finds, judges
from tests.support.tested_projects import TINY_TOOLCHAIN

pytestmark = pytest.mark.slow

QUICK = ("--review", "quick")
REBUILD = [
    finds("review/quick", "Wrong"),
    judges("triage", ("high", "bad_spec")),
    {"id": "*amend", "answer": {"changes": "More.", "design": plan_answer()["design"]}},
    {
        "id": "implement",
        "write": TESTED_GREET | {"wrong.txt": "", "old.txt": "spoilt"},
        "answer": work_answer(),
    },
]


@pytest.fixture
def bare(folder, script, monkeypatch):
    monkeypatch.chdir(folder.root)
    return Builds(folder, script)


def test_without_version_control_diff_and_revert_still_work(bare, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    bare.project.write({"old.txt": "mine", ".boss/config.toml": TINY_TOOLCHAIN})
    spec = bare.done(INTENT, *QUICK, rules=REBUILD, files=TESTED_GREET)
    assert spec.value("baseline_revision") == "NO_VCS"
    assert "proof passed" in spec.result
    assert bare.project.read("old.txt") == "mine"
    assert not any((bare.project.root / name).exists() for name in (".git", "wrong.txt"))
    reads = {
        "id": "*review/*",
        "run": "grep -q '^+def greet' .boss/.meta/*/change.diff",
        "answer": {"findings": []},
    }
    bare.done(SPEC, *QUICK, rules=[reads])


def test_without_version_control_blocked_work_can_be_brought_back(bare):
    spec = bare.blocked("intent gap", INTENT, answer={"blocked": "intent gap: which name?"})
    assert not (bare.project.root / "greet.py").exists()
    bare.project.git(*spec.result.rsplit("`", 2)[1].split()[1:])
    assert bare.project.read("greet.py") == GREET["greet.py"]


def test_a_repository_with_no_commit(bare):
    bare.project.git("init", "--quiet")
    bare.done(INTENT, "--review", "none")
    assert bare.project.is_clean()


def test_no_git_identity_is_found_before_any_call(builds, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    result = builds.run(INTENT)
    assert (result.code, "user.name" in result.stderr, builds.script.calls) == (2, True, [])


def test_a_project_inside_a_repository_keeps_to_its_own_folder(builds, monkeypatch):
    config = '[core]\noutput_folder = "out"\n'
    builds.project.commit({"app/_bmad/config.toml": config, "app/old.txt": "mine", "app/src/x.txt": ""})
    monkeypatch.chdir(builds.project.root / "app/src")
    result = builds.run(INTENT, *QUICK, rules=REBUILD[:3], files={"hello.txt": "Hello"})
    assert (result.code, result.json["spec_file"]) == (
        0,
        "out/implementation-artifacts/spec-greet-people-by-name.md",
    )
    changed = builds.project.git("show", "--name-only", "--format=").split()
    assert changed == [
        "app/hello.txt",
        spec := f"app/{result.json['spec_file']}",
        f"{spec[:-3]}.receipt.json",
    ]


def test_a_spec_folder_that_git_ignores(builds):
    builds.project.commit({".gitignore": ".boss/_builds/\n"})
    assert builds.run(INTENT, "--halt-after-planning").code == 0
    builds.done(SPEC, "--review", "none")
    assert builds.project.git("show", "--name-only", "--format=") == "greet.py"
