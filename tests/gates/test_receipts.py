"""A build's receipt, and the workflow that judges a pull request."""

import os
import subprocess

import pytest

from boss.documents import yamltext
from tests.docs.pages import ROOT
from tests.support.builds import INTENT, SPEC, TESTED_GREET, Builds
from tests.support.loopback import TOOLS
from tests.support.tested_projects import TINY_TOOLCHAIN

WORKFLOW = ROOT / "examples/github/boss-gate.yml"


def test_a_builds_receipt_survives_a_rebase_and_not_a_change_of_its_code(
    project, script, monkeypatch, tmp_path
):
    monkeypatch.chdir(project.root)
    builds = Builds(project, script)
    project.commit(
        {".boss/config.toml": TINY_TOOLCHAIN, "test_old.py": "def test_old():\n    assert 1 + 1 == 2\n"}
    )
    project.git("switch", "--quiet", "--create", "topic")
    builds.done(
        INTENT, "--review", "none", files=TESTED_GREET, commands=["test ! -e broken", "test -e greet.py"]
    )
    project.git("switch", "--quiet", "main")
    project.git("rm", "--quiet", "test_old.py")
    project.commit({}, "Someone else removes a test")
    project.git("rebase", "--quiet", "main", "topic")
    verified = builds.boss("verify", SPEC, "--json")
    assert (verified.code, verified.json["commit"]) == (0, project.git("rev-parse", "HEAD")), verified.output

    project.write({"greet.py": TESTED_GREET["greet.py"] + "# more\n", "broken": ""})
    project.git("add", "--all")
    project.git("commit", "--quiet", "--amend", "--no-edit")
    lapsed = builds.boss("verify", "--json")
    assert (lapsed.code, lapsed.json["lapsed"], lapsed.json["changed"]) == (
        1,
        ["story command", "code"],
        ["greet.py"],
    )


@pytest.mark.slow
def test_the_workflow_annotates_a_removed_test_unless_the_pull_request_declares_it(project):
    subprocess.run([TOOLS / "forges/bin/actionlint", WORKFLOW], check=True)
    config = '[gates.waive]\ncoverage = "no source"\ne2e = "no app"\n' + TINY_TOOLCHAIN
    test = "def test_{0}():\n    assert '{0}'.islower()\n"
    base = project.commit({".boss/config.toml": config, "test_a,b.py": test.format("a") + test.format("b")})
    project.commit({"test_a,b.py": test.format("a")})
    step = yamltext.load_as_written(WORKFLOW.read_text(), "")["jobs"]["gate"]["steps"][-1]

    def judge(body):
        env = os.environ | {"BASE": base, "BODY": body}
        return subprocess.run(
            ["bash", "-e", "-c", step["run"]], cwd=project.root, env=env, capture_output=True, text=True
        )

    undeclared = judge("Tidy up.")
    assert (undeclared.returncode, "\n::error file=test_a%2Cb.py," in undeclared.stdout) == (1, True), (
        undeclared.stdout
    )
    declared = judge("Tidy up.\r\n\r\nRemoved-test: test_a,b.py::test_b\r\nRemoved-test: it's $(touch ran)")
    assert (declared.returncode, project.is_clean()) == (0, True), declared.stdout
