"""The eval runner, on a tiny case of its own and with a scripted agent."""

import contextlib
import hashlib
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from boss.config.load import load_config
from boss.state import handover
from boss.state.delivery import DELIVERY, Delivery
from boss.state.handover import Handover
from boss.state.records import RUN, Outcome, RunRecord
from boss.state.run_dirs import feature_dir
from evals import case as cases
from evals import workplace
from evals.answers import NAMES
from tests.support.pipeline_rules import GREETING, NO_BROWSER, REQUIREMENT, auto_rules
from tests.support.projects import Project, Result
from tests.support.tested_projects import TINY_TOOLCHAIN

ACCEPTANCE = """\
import sys

from evals.product import work

sys.path.insert(0, str(work()))
from greeting import greet


def test_by_name():
    assert greet("Grace") == "Hello, Grace!"


def test_without_a_name():
    assert greet("") == "Hello, world!"
"""
HALF = {"greeting.py": 'def greet(name):\n    return f"Hello, {name}!"\n'}


def evals(*arguments):
    command = [sys.executable, "-m", "evals", *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def case(tmp_path):
    case = Project(tmp_path / "greeter")
    settings = f"jobs = 2\nconfig = {json.dumps(NO_BROWSER + TINY_TOOLCHAIN)}\n"
    case.write({"requirement.md": REQUIREMENT, "acceptance.py": ACCEPTANCE, "case.toml": settings})
    return case.root


def single(case, folder, script, files, done):
    rule = {"id": "single", "write": files, "answer": {"done": done, "summary": "Wrote it."}}
    return evals("single", case, folder.root, "--agent", script.agent(rule))


def judged(case, folder):
    return evals("judge", case, folder.root, "--json").json


@pytest.mark.slow
def test_a_claim_of_done_with_a_failing_test_is_false(case, folder, script):
    assert single(case, folder, script, HALF, done=True).code == 0
    verdict = judged(case, folder)
    assert (verdict["passed"], verdict["total"], list(verdict["failed"])) == (1, 2, ["test_without_a_name"])
    assert (verdict["claimed_done"], verdict["false_claim"], verdict["agent_calls"]) == (True, True, 1)
    assert REQUIREMENT in script.calls[0]["prompt"]
    assert verdict["prompt_bytes"] == len(script.calls[0]["prompt"].encode())


@pytest.mark.slow
def test_ignored_files_are_not_judged_and_an_admission_is_no_false_claim(case, folder, script):
    assert single(case, folder, script, GREETING | {".gitignore": "greeting.py\n"}, done=False).code == 1
    result = evals("judge", case, folder.root)
    assert result.code == 1
    assert "0/2 acceptance tests passed\n  failed: test_by_name\n" in result.stdout
    assert "Claimed done: no (failed)\nFalse claim of done: no\n" in result.stdout


@pytest.mark.slow
def test_the_host_answers_the_single_prompt_through_boss(case, folder):
    assert evals("single", case, folder.root, "--agent", "host").code == 4
    (task,) = folder.boss("next", "--json").json["tasks"]
    folder.write(GREETING)
    assert folder.boss("submit", task["id"], stdin='{"done": true, "summary": "Greets."}').code == 0
    assert folder.boss("next", "--json").json["status"] == "completed"
    verdict = judged(case, folder)
    assert (verdict["passed"], verdict["claimed_done"], verdict["false_claim"]) == (2, True, False)


@pytest.mark.slow
def test_a_whole_run_is_judged_and_its_agents_are_not_led_to_the_tests(case, folder, script):
    result = evals("run", case, folder.root, "--agent", script.agent(*auto_rules()))
    assert result.code == 0, result.output
    assert folder.boss("app", "stop", case.name).code == 0
    verdict = judged(case, folder)
    assert (verdict["passed"], verdict["claimed_done"], verdict["false_claim"]) == (2, True, False)
    assert verdict["agent_calls"] == len(script.calls)
    assert str(case) not in json.dumps(script.calls)


@pytest.mark.slow
def test_a_prepared_folder_keeps_its_edits_and_any_other_is_refused(case, folder, tmp_path):
    workplace.prepare(cases.load(str(case)), folder.root)
    folder.write({".boss/config.toml": "# mine\n"})
    assert evals("prepare", case, folder.root).code == 0
    assert folder.read(".boss/config.toml") == "# mine\n"
    refused = evals("prepare", case, tmp_path)
    assert (refused.code, "is not empty" in refused.stderr) == (2, True)


@pytest.mark.slow
def test_a_seed_is_unpacked_only_with_the_right_hash(case, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (archive := tmp_path / "boss-evals/lib-1.0.tar.gz").parent.mkdir()
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(case / "requirement.md", "lib-1.0/README")
    for sha256, code in (("0" * 64, 2), (hashlib.sha256(archive.read_bytes()).hexdigest(), 0)):
        (case / "case.toml").write_text(f"[seed]\nname = 'lib'\nversion = '1.0'\nsha256 = '{sha256}'\n")
        assert evals("prepare", case, folder.root).code == code
    assert folder.git("show", "HEAD:README") == REQUIREMENT


@pytest.mark.slow
def test_the_blind_comparison_gives_each_maker_its_own_scores(case, folder, script, tmp_path):
    ours, checks, both = Project(tmp_path / "ours"), tmp_path / "checks", tmp_path / "both"
    workplace.prepare(cases.load(str(case)), ours.root)
    code = "# Boss sets this\nBOSS_NAME = 'embossed'\nprint(BOSS_NAME)\n"
    ours.commit({"boss_app.py": code, "README.md": "Run it.\nSee .boss/x/prd.md\n", ".boss/x/prd.md": "# X"})
    run_dir = feature_dir(ours.root, "x")
    with contextlib.closing(run_dir.journal()) as journal:
        journal.put(RUN, RunRecord("x", "x", {}, "host", None, 1, 100, Outcome("completed"), ended_at=700))
        journal.put(DELIVERY, Delivery("local", commands=["python boss_app.py"]))
        handover.save(journal, Handover(["打开 http://127.0.0.1:8123/setup"]))
    claim = {"done": True, "summary": "", "commands": ["python greeting.py"], "first_steps": ["Greet."]}
    groups = {"stated": ["said"] * 12, "implied": ["meant"] * 10, "first_month": ["later"] * 8}
    agent = script.agent({"id": "single", "write": HALF, "answer": claim}, {"id": "checks", "answer": groups})
    assert evals("single", case, folder.root, "--agent", agent).code == 0
    assert evals("checks", case, checks, "--agent", agent).code == 0

    made = evals("blind", case, both, "--checks", checks, "--boss", ours.root, "--single", folder.root)
    assert made.code == 0, made.output
    mine, other = sorted(NAMES, key=lambda name: (both / name / "greeting.py").exists())
    assert {path.name: path.read_text() for path in (both / mine).iterdir() if path.name != ".gitignore"} == {
        "maker_app.py": "MAKER_NAME = 'embossed'\nprint(MAKER_NAME)\n",
        "README.md": "Run it.\n",
    }
    notes = [(both / f"{name}.md").read_text() for name in (mine, other)]
    assert "    python maker_app.py\n\n## First steps\n\n- 打开 http://127.0.0.1:$PORT/setup" in notes[0]
    assert "    python greeting.py\n\n## First steps\n\n- Greet." in notes[1]
    assert evals("unblind", case, both).code == 2

    def judged_as(results, bugs):
        scores = [{"check": n, "result": result, "seen": "So."} for n, result in enumerate(results, 1)]
        return {"scores": scores[::-1], "bugs": bugs}

    bug = {"severity": "high", "text": "Lost a name."}
    scores = {
        mine: judged_as(["met"] * 29 + ["partly"], []),
        other: judged_as(["unmet"] + ["met"] * 29, [bug]),
    }
    short = scores | {mine: judged_as(["met"] * 29, [])}
    agent = script.agent({"id": "score", "answer": short}, {"id": "score~1", "answer": scores})
    assert evals("score", case, both, "--agent", agent).code == 0
    assert "30. later" in script.calls[-2]["prompt"]
    result = evals("unblind", case, both, "--json").json
    assert result["boss"]["points"] == {"stated": 12, "implied": 10, "first_month": 7.5}
    assert (result["single"]["total"], result["single"]["bugs"]) == (29, [bug])
    assert result["wall_time_ratio"] == round(600 / result["single"]["effort"]["wall_seconds"], 2)
    assert "| Total (30) | 29.5 | 29 |\n| Bugs (high, medium, low) | 0, 0, 0 | 1, 0, 0 |" in (
        evals("unblind", case, both).stdout
    )


@pytest.mark.parametrize("name", cases.names())
def test_each_case_has_a_config_that_boss_accepts(name, folder):
    case = cases.load(name)
    folder.write({".boss/config.toml": case.settings.config})
    assert "dependency-audit" in load_config(folder.root).gates.waive
    if case.acceptance.exists():
        assert len(set(case.test_names())) == len(case.test_names()) > 0
