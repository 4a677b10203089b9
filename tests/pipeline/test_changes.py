"""Changing a delivered product, with a scripted agent."""

import json
from pathlib import Path

import httpx
import pytest

from boss.documents import criteria, frontmatter
from boss.state.run_dirs import feature_dir
from tests.pipeline.test_auto import SHOUT, SHOUTS, bug, run
from tests.support.build_rules import work_answer
from tests.support.pipeline_rules import FOLDER, GREETING, PLAN, REQUIREMENT, SERVER, auto_rules, rule

WELCOME = {
    "greeting.py": GREETING["greeting.py"].replace("Hello", "Welcome"),
    "tests/test_greeting.py": (
        "from greeting import greet\n\n\ndef test_greets_the_world():\n"
        '    assert greet("") == "Welcome, world!"\n'
    ),
    "tests/e2e/test_server.py": SERVER["tests/e2e/test_server.py"].replace("Hello", "Welcome"),
}
WELCOMES = ["tests/test_greeting.py::test_greets_the_world"]
NO_FINDINGS = {"id": "*/review/quick", "answer": {"findings": []}}


def changes(files, proofs, edits=(), **texts):
    reworded = [{"id": name.replace("_", "-", 1).replace("_", "."), "text": t} for name, t in texts.items()]
    answer = work_answer(files, proofs, revision={"criteria": reworded, "edits": list(edits)})
    return {"id": "*story-change/*implement", "write": files, "answer": answer}


def change(project, script, text, *rules, flags=("--quick",)):
    return project.boss("run", text, "--json", "--agent", script.agent(*rules, NO_FINDINGS), *flags)


def criteria_of(project):
    return criteria.read(project.read(f"{FOLDER}/prd.md"))


def deliver(folder, script, *flags, config=""):
    found = rule("release-1/qa-report", "qa-report", bugs=[bug(1, "low"), bug(2, "low")])
    result = run(folder, script, found, flags=["--quick", *flags], config=config)
    assert result.code == 0, result.output
    return result


@pytest.mark.slow
def test_changes_amend_the_product_and_end_at_its_address(folder, script):
    url = deliver(folder, script).json["url"]
    edit = {"document": "architecture.md", "replaces": "The gist of architecture.md.", "text": "It shouts."}
    first = change(
        folder, script, "shout", changes(SHOUT, {"AC-2.2": SHOUTS, "BUG-1": SHOUTS}, [edit], AC_2_2="Loud.")
    )

    assert first.code == 0, first.output
    assert script.ids[5:] == ["attempt-2/story-change/implement", "attempt-2/story-change/review/quick"]
    assert f"{FOLDER}/prd.md" in script.calls[5]["prompt"]
    assert "BUG-2 (low): Fault 2" in script.calls[5]["prompt"]
    assert "It shouts." in folder.read(f"{FOLDER}/architecture.md")
    assert first.json["handover"]["changed"] == ["Loud."]
    assert first.json["handover"]["open_bugs"] == ["Fault 2 (low)"]

    retired = criteria_of(folder)["AC-1.1"]
    reverses = changes(WELCOME, {"AC-1.2": WELCOMES}, AC_1_1="", AC_1_2="It welcomes.")
    second = change(folder, script, "welcome them", reverses, flags=["--quick", "--feature", FOLDER[6:]])

    assert second.code == 0, second.output
    assert second.json["handover"]["changed"] == ["It welcomes.", f"No longer: {retired}"]
    assert set(criteria_of(folder)) == {"AC-1.2", "AC-2.1", "AC-2.2"}
    assert first.json["url"] == second.json["url"] == url
    assert httpx.get(f"{url.rstrip('/')}/Ada", trust_env=False).text == "Welcome, Ada!"
    assert (folder.root / FOLDER / "earlier/2/stories.yaml").exists()
    assert folder.is_clean()
    assert folder.boss("verify").code == 0
    assert "already has" in folder.boss("run", "welcome them", "--agent", "host").stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule_", "named"),
    [
        (changes(WELCOME, {}), "test_greets_by_name was deleted"),
        (changes(SHOUT, {}, AC_2_2="Loud."), "AC-2.2"),
    ],
    ids=["a standing criterion loses its test", "a new criterion has none"],
)
def test_a_change_that_leaves_a_criterion_unproved_does_not_land(folder, script, rule_, named):
    deliver(folder, script, "--skip-deploy")
    before = criteria_of(folder)
    idle = {"id": "*/fix-*", "answer": work_answer({})}
    result = change(folder, script, "change it", rule_, idle, flags=["--quick", "--skip-deploy"])

    assert result.code == 3, result.output
    assert named in result.json["reason"]
    assert criteria_of(folder) == before


@pytest.mark.slow
def test_a_large_change_is_planned_from_the_documents_and_owes_only_its_own_criteria(folder, script):
    deliver(folder, script, "--skip-deploy")
    plan = {"id": "*plan-1/plan", "answer": PLAN | {"prd": criteria.put(PLAN["prd"], "AC-2.2", "Loud.")}}
    given_up = {"id": "*plan-1/plan", "answer": PLAN | {"prd": criteria.put(PLAN["prd"], "AC-3.1", "Sing.")}}
    assert change(folder, script, "sing " * 200, given_up, *auto_rules(), flags=["--skip-deploy"]).code == 4
    assert "AC-3.1" in criteria_of(folder)

    builds = {"id": "*story-1/*implement", "write": SHOUT, "answer": work_answer(SHOUT, {"AC-2.2": SHOUTS})}
    seen = {"run": f"cp {FOLDER}/prd.md {script.folder}/seen.md"}
    retested = rule("*/qa-report", "qa-report", bugs=[bug(1, "low"), bug(2, "low", "fixed")])
    rules = [plan | seen, builds, retested, *auto_rules()]
    result = change(folder, script, "shout " * 300, *rules, flags=["--quick", "--skip-deploy"])
    advised = [call["id"] for call in script.calls if "narrowest reading" in call["prompt"]]
    assert advised == ["attempt-3/plan-1/plan", "attempt-3/story-1/round-2/implement"]

    assert result.code == 0, result.output
    assert "AC-3.1" not in (script.folder / "seen.md").read_text()
    built = next(call["prompt"] for call in reversed(script.calls) if call["id"].endswith("implement"))
    assert "- AC-2.2: Loud." in built
    assert "- AC-1.1" not in built
    assert f"requirement: {REQUIREMENT}" in folder.read(f"{FOLDER}/prd.md")
    assert result.json["handover"]["changed"] == ["Loud."]


@pytest.mark.slow
def test_a_release_that_fails_on_the_real_data_is_mended_on_resume(folder, script):
    url = deliver(folder, script).json["url"]
    Path(folder.boss("app", "status", "--json").json["data_dir"], "old.txt").write_text("rows")
    refuses = (
        'if os.path.exists(os.environ.get("DATA_DIR", "") + "/old.txt"): raise SystemExit("Old rows.")\n'
    )
    unfit = SHOUT | {"server.py": SERVER["server.py"] + refuses}
    mends = {"id": "*story-repair-1/implement", "write": SERVER, "answer": work_answer(SERVER)}
    failed = change(folder, script, "shout", changes(unfit, {}), mends)

    assert (failed.code, len(script.calls)) == (1, 7), failed.output
    assert httpx.get(url, trust_env=False).is_success
    resumed = folder.boss("resume", "--json")
    assert (resumed.code, resumed.json["url"]) == (0, url), resumed.output
    assert "Old rows." in script.calls[7]["prompt"]
    assert not folder.boss("app", "status", "--json").json["ahead"]


@pytest.mark.slow
def test_a_change_answers_for_the_one_before_it_that_failed_the_gates(folder, script):
    deliver(folder, script, "--skip-deploy", config="[pipeline]\nrepair_rounds = 0\n")
    flags, untested = ["--quick", "--skip-deploy"], {"untested.py": "def never(x):\n" + "    x += 1\n" * 30}
    assert change(folder, script, "shout", changes(SHOUT | untested, {}), flags=flags).code == 1

    whisper = {name.replace("shout", "whisper"): SHOUT[name].replace("shout", "whisper") for name in SHOUT}
    result = change(folder, script, "whisper", changes(whisper, {}), flags=flags)
    assert (result.code, "coverage" in result.json["reason"]) == (1, True), result.output


@pytest.mark.slow
def test_changes_that_are_given_up_leave_no_plan_and_lose_no_bug(folder, script):
    deliver(folder, script, "--skip-deploy")
    before, (record,) = criteria_of(folder), (folder.root / FOLDER / "stories").glob("*.md")
    left = [{"summary": "It is slow", "severity": "low"}]
    folder.commit({record: frontmatter.append(record.read_text(), "deferred", left, "")})
    sings = rule("*/prd", "prd", document=criteria.put(PLAN["prd"], "AC-3.1", "Sing."))
    flags = ["--roles", "full", "--hitl-level", "interactive", "--skip-deploy"]
    assert change(folder, script, "sing", sings, *auto_rules(), flags=flags).code == 4
    assert "1 of 1 done" not in folder.boss("status").output
    result = change(folder, script, "shout", changes(SHOUT, {}), flags=["--quick", "--skip-deploy"])

    assert (result.code, criteria_of(folder)) == (0, before), result.output
    assert "AC-3.1" in folder.read(f"{FOLDER}/earlier/2/prd.md")
    assert "It is slow (low)" in result.json["handover"]["open_bugs"]


@pytest.mark.slow
def test_a_story_that_was_left_under_way_is_not_taken_up_by_the_next_change(folder, script):
    deliver(folder, script, "--skip-deploy")
    flags = ["--quick", "--skip-deploy"]

    def planned(text):
        return {"id": "*plan-1/plan", "answer": PLAN | {"prd": criteria.put(PLAN["prd"], "AC-2.2", text)}}

    builds = {"id": "*story-1/*implement", "write": SHOUT, "answer": work_answer(SHOUT, {"AC-2.2": SHOUTS})}
    lock = feature_dir(folder.root, FOLDER[6:]).lock_file
    stops = {"id": "*story-1/*implement", "run": f"kill -INT $(cat {lock}); sleep 60"}
    stopped = change(folder, script, "sing " * 200, planned("Sing."), stops, *auto_rules(), flags=flags)
    assert stopped.code == 130
    retested = rule("*/qa-report", "qa-report", bugs=[bug(1, "low"), bug(2, "low")])
    rules = [planned("Loud."), builds, retested, *auto_rules()]
    result = change(folder, script, "shout " * 300, *rules, flags=flags)

    assert result.code == 0, result.output
    built = next(call["prompt"] for call in reversed(script.calls) if call["id"].endswith("implement"))
    assert ("Loud." in built, "Sing." in built) == (True, False)


@pytest.mark.slow
def test_in_a_clone_a_change_keeps_the_products_app_pack_and_sample_data(folder, script):
    deliver(folder, script, "--app", "admin", "--pack", "api-only", "--roles", "auto")
    folder.git("clean", "-xfdq")  # what a clone lacks
    result = change(folder, script, "shout", changes(SHOUT, {}), flags=["--quick", "--feature", FOLDER[6:]])

    assert result.code == 0, result.output
    kept = json.loads(folder.read(f"{FOLDER}/receipt.json"))
    assert (kept["policy"]["deploy"]["app"], kept["sample_data"]) == ("admin", PLAN["sample_data"])
    assert json.loads(folder.read(f"{FOLDER}/.meta/execution.json"))["parameters"]["pack"] == "api-only"


PRD = "## One\n\n- AC-1.1: Runs\n  on.\n- **AC-1.2** Two.\n\n## Two\n\n- AC-2.1: Three.\n"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("AC-1.1", "新的\n说法", {"AC-1.1": "新的 说法", "AC-1.2": "Two.", "AC-2.1": "Three."}),
        ("AC-1.1", "", {"AC-1.2": "Two.", "AC-2.1": "Three."}),
        ("AC-1.3", "New.", {"AC-1.1": "Runs on.", "AC-1.2": "Two.", "AC-1.3": "New.", "AC-2.1": "Three."}),
        ("AC-9.1", "New.", {"AC-1.1": "Runs on.", "AC-1.2": "Two.", "AC-2.1": "Three.", "AC-9.1": "New."}),
    ],
)
def test_a_criterion_is_reworded_retired_or_added_in_its_place(name, text, expected):
    once = criteria.put(PRD, name, text)
    assert list(criteria.read(once).items()) == list(expected.items())
    assert criteria.put(once, name, text) == once


def test_a_criterion_keeps_its_place_in_a_nested_list_and_takes_its_details_along():
    prd = "1. 故事\n   - [x] AC-1.1: One.\n     - Given one\n   - AC-1.2: Two.\n     - Given two\n"
    assert criteria.put(prd, "AC-1.1", "Uno.") == prd.replace("[x] AC-1.1: One.", "AC-1.1: Uno.")
    assert criteria.put(prd, "AC-1.1", "") == "1. 故事\n   - AC-1.2: Two.\n     - Given two\n"
    assert criteria.put(prd, "AC-1.3", "Three.") == prd + "   - AC-1.3: Three.\n"
