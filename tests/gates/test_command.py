"""`boss gate`, and the `bugs` check."""

import pytest

from boss.gates.checks.bugs import check_bugs
from boss.gates.results import GateReport, TestCase
from boss.state.records import CRITERIA, CriterionRecord
from boss.state.run_dirs import feature_dir
from tests.gates.corpus.cases import Add, apply


def test_json_names_each_gate_and_check(shop):
    result = shop.boss("gate", "--json")
    assert (result.code, result.json["passed"]) == (0, True)
    assert [gate["name"] for gate in result.json["gates"]] == ["gate0", "gate1"]
    coverage = result.json["gates"][1]["checks"][1]
    assert (coverage["name"], coverage["status"], coverage["detail"][:4]) == ("coverage", "passed", "100%")
    assert shop.is_clean()


def test_the_mix_gives_the_share_of_each_level(shop):
    test = "import shop\ndef test_empty():\n    assert shop.total([]) == 0\n"
    shop.commit({f"tests/{name}.py": test for name in ("test_a", "test_b", "integration/test_c")})
    mix = "Mix: 2 unit (50%), 1 integration (25%), 1 e2e (25%); the pyramid is 70/20/10."
    assert mix in shop.boss("gate", "gate1", "--json").json["gates"][0]["checks"][0]["detail"]


def test_the_mix_leaves_out_skipped_tests():
    report = GateReport([], [TestCase("test_a.py", "test_later", "skipped", "unit")])
    assert report.mix.startswith("0 unit (0%), 0 integration (0%), 0 e2e (0%)")


def test_a_waived_check_is_shown_as_skipped_and_a_failure_with_its_place(shop):
    apply(shop, {"shop.py": ("sum", "max"), ".boss/config.toml": Add('[gates.waive]\ne2e = "a library"\n')})
    result = shop.boss("gate", "gate1")
    assert result.code == 1
    assert "skipped     e2e: Waived: a library" in result.stdout
    assert "tests/e2e/test_shop.py:3: test_total failed" in result.stdout


def test_base_is_where_the_branch_forked_and_a_policy_change_since_is_pointed_out(shop):
    shop.git("branch", "work")
    shop.commit({"tests/test_later.py": "import shop\ndef test_later():\n    assert shop.total([]) == 0\n"})
    shop.git("switch", "--quiet", "work")
    apply(shop, {".boss/config.toml": Add("[gates]\ncoverage = 1\n")})
    result = shop.boss("gate", "gate1", "--base", "main")
    assert result.code == 0
    assert ".boss/config.toml differs from the base" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["gate9"], "gate0, gate1"),
        (["--base", "nowhere"], "not a commit"),
        (["--feature", "x"], "no feature"),
    ],
)
def test_bad_input(project, arguments, says):
    result = project.boss("gate", *arguments)
    assert (result.code, says in result.stderr) == (2, True)


def test_a_features_bugs_and_criteria_are_checked(shop):
    shop.write({".boss/shop/qa-report.md": bug("high", "open")})
    feature_dir(shop.root, "shop").journal().put(
        CRITERIA, [CriterionRecord("AC-1", "Sums", tests=["test_gone"])]
    )
    result = shop.boss("gate", "gate1", "--feature", "shop")
    assert result.code == 1
    assert "B1 (崩溃) is high and open" in result.stdout
    assert "AC-1: no test that ran is called test_gone" in result.stdout


def test_a_folder_that_is_not_a_repository(folder):
    assert "git init" in folder.boss("gate").stderr


def bug(severity, status):
    return f"---\nbugs:\n  - {{id: B1, title: 崩溃, severity: {severity}, status: {status}}}\n---\n"


@pytest.mark.parametrize(
    ("report", "status"),
    [
        ("---\nbugs: []\n---\nA critical bug is open, says the prose.\n", "passed"),
        (bug("medium", "open"), "passed"),
        (bug("critical", "fixed"), "passed"),
        (bug("high", "open"), "failed"),
        ("\ufeff" + bug("Critical", "OPEN").replace("\n", "\r\n"), "failed"),
        (bug("blocker", "open"), "failed"),
        (bug("high", "wontfix"), "failed"),
        ("# QA\n" + bug("high", "open"), "failed"),
        ("---\nqa: skipped\nbugs: []\n---\n", "skipped"),
        ("---\nbugs: [oops]\n---\n", "failed"),
        ("---\nbugs: [\n---\n", "failed"),
        (None, "failed"),
    ],
)
def test_bugs(folder, report, status):
    folder.write({".boss/shop/qa-report.md": report} if report else {})
    assert check_bugs(folder.root / ".boss/shop").status == status


def test_with_a_base_a_project_that_never_had_tests_passes_as_its_build_does(project):
    base = project.commit({"shop.py": "RATE = 1\n"})
    project.write({"shop.py": "RATE = 2\n"})
    result = project.boss("gate", "gate1", "--base", base)
    assert (result.code, "has no tests that Boss can run" in result.stdout) == (0, True)
    assert project.boss("gate", "gate1").code == 1
