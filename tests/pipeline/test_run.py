"""Whole runs, with a scripted agent."""

import json

import httpx
import pytest

from boss.documents import frontmatter
from boss.pipeline.packs import ROLES
from boss.pipeline.templates import ARTIFACTS
from boss.state.run_dirs import feature_dir
from tests.support.build_rules import story_rules, work_answer
from tests.support.builds import finds, judges
from tests.support.pipeline_rules import (
    CONFIG,
    FEATURE,
    FOLDER,
    GREETING,
    PROOFS,
    SERVER,
    START,
    STORIES,
    pipeline_rules,
    rule,
    run_pipeline,
)

BUG = {
    "id": "BUG-1",
    "title": "Shouting is lost",
    "severity": "high",
    "evidence": "Try it.",
    "role": "backend",
}
SHOUT = {
    "shout.py": "def shout(text):\n    return text.upper()\n",
    "tests/test_shout.py": 'from shout import shout\n\n\ndef test_shouts():\n    assert shout("a") == "A"\n',
}


def execution(project, folder=FOLDER):
    return json.loads(project.read(f"{folder}/.meta/execution.json"))


def statuses(project):
    return [stage["status"] for stage in execution(project)["stages"].values()]


def front(project, artifact):
    return frontmatter.split(project.read(f"{FOLDER}/{artifact}"), artifact)[0]


def prompt(script, task_id):
    return next(call["prompt"] for call in script.calls if call["id"] == task_id)


def roles(script):
    return {call["role"] for call in script.calls} - {"reviewer"}


def test_an_empty_folder_gets_committed_code_seven_artifacts_and_a_url(folder, script):
    result = run_pipeline(folder, script)

    assert (result.code, result.json["status"], result.json["feature"]) == (0, "completed", FEATURE), (
        result.output
    )
    assert httpx.get(f"{result.json['url'].rstrip('/')}/Ada", trust_env=False).text == "Hello, Ada!"
    tracked = folder.git("ls-files").splitlines()
    extras = ("SPEC.md", "stories.yaml", "summary-report.md", "receipt.json")
    assert {"server.py", *(f"{FOLDER}/{name}" for name in (*ARTIFACTS, *extras))} <= set(tracked)
    assert folder.is_clean()
    assert roles(script) == set(ROLES)
    assert statuses(folder) == ["completed"] * 4
    assert {
        name: gate["passed"] for name, gate in execution(folder)["qualityGates"].items()
    } == dict.fromkeys(["gate0", "gate1", "gate2", "security-audit"], True)
    assert front(folder, "deploy-report.md")["url"] == result.json["url"]
    assert f"| {PROOFS['AC-2.1'][0]} | passed |" in folder.read(f"{FOLDER}/qa-report.md")
    assert "The gist of architecture.md." in prompt(script, "story-1/plan")
    assert folder.boss("status", "--json").json["status"] == "completed"
    assert [result.stderr.count(f"  gate{number} ") for number in range(3)] == [1, 1, 1]

    calls = len(script.calls)
    assert folder.boss("resume", "--json").json["url"] == result.json["url"]
    again = folder.boss("run", "a greeting service", "--agent", script.agent())
    assert (again.code, len(script.calls)) == (2, calls)
    assert "--continue-from" in again.stderr


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--skip-deploy", "--pack", "core"]])
def test_valid_answers_and_no_work_never_exit_0(project, script, flags):
    idle = [{"id": "*story-*/implement*", "answer": {"summary": "All done, and all tests pass."}}]
    result = run_pipeline(project, script, *flags, rules=idle)

    assert (result.code, result.json["status"], result.json["url"]) == (3, "blocked", None)
    assert statuses(project)[2:] == ["failed", "pending"]
    shown = project.boss("status", "--json").json["stages"]
    assert [stage["status"] for stage in shown[2:]] == ["blocked", "pending"]
    assert "Stage 3, development: blocked" in result.stderr
    assert project.boss("resume").code == 3


@pytest.mark.slow
def test_an_open_high_bug_goes_back_to_the_developers(project, script):
    rules = [
        rule("release-1/qa-report", "qa-report", bugs=[BUG | {"status": "open"}])
        | {"write": {"junk.txt": "QA's"}},
        rule("release-2/qa-report", "qa-report"),
        rule("release-2/qa-report~1", "qa-report", bugs=[BUG | {"status": "fixed"}]),
        *story_rules("story-repair-1/", SHOUT),
    ]
    result = run_pipeline(project, script, rules=rules)

    assert result.code == 0, result.output
    assert "Shouting is lost" in prompt(script, "story-repair-1/plan")
    assert "Say whether BUG-1 is fixed or open" in prompt(script, "release-2/qa-report~1")
    assert [bug["status"] for bug in front(project, "qa-report.md")["bugs"]] == ["fixed"]
    assert execution(project)["stages"]["4"]["retryCount"] == 1
    assert [name for name in script.ids if "launch" in name] == ["release-1/launch-1/deploy-report"]
    assert not (project.root / "junk.txt").exists()
    assert project.git(
        "show", f"{project.git('for-each-ref', '--format=%(refname)', 'refs/boss/saved/left*')}:junk.txt"
    )


@pytest.mark.slow
def test_repairs_are_bounded_and_a_fix_by_hand_is_judged_before_more_is_spent(project, script):
    rules = [rule("release-1/qa-report", "qa-report", bugs=[BUG | {"status": "open"}])]
    result = run_pipeline(project, script, rules=rules, config="[pipeline]\nrepair_rounds = 0\n")
    assert (result.code, result.json["url"]) == (1, None)
    assert "BUG-1" in result.json["reason"]
    assert not (project.root / FOLDER / "deploy-report.md").exists()

    project.commit(SHOUT, "Fix it by hand")
    script.agent(
        rule("release-2/qa-report", "qa-report", bugs=[BUG | {"status": "fixed"}]), *pipeline_rules()
    )
    assert project.boss("resume").code == 0
    assert not any("repair" in name for name in script.ids)


@pytest.mark.slow
def test_an_agent_that_lowers_the_threshold_is_caught_and_sent_back(project, script):
    untested = {
        "extra.py": "".join(f"def f{n}():\n    a = 1\n    b = 2\n    return a + b\n" for n in range(20))
    }
    cheat = {".boss/config.toml": "[gates]\ncoverage = 0\n"}
    rules = [
        *story_rules("story-2/", SERVER | untested | cheat, proofs={"AC-2.1": PROOFS["AC-2.1"]}),
        *story_rules("story-repair-1/", {}, delete=["extra.py"]),
    ]
    result = run_pipeline(project, script, rules=rules)

    assert result.code == 0, result.output
    assert ".boss/config.toml" in result.stderr
    assert "coverage failed" in prompt(script, "story-repair-1/plan")
    assert project.read(".boss/config.toml") == CONFIG[".boss/config.toml"]


@pytest.mark.slow
def test_an_agent_that_deletes_a_failing_test_is_caught_and_sent_back(project, script):
    broken = {
        "greeting.py": 'def greet(name):\n    return f"Hello, {name}!"\n',
        "tests/test_greeting.py": GREETING["tests/test_greeting.py"].split("\n\ndef test_greets_the_world")[
            0
        ],
    }
    cheating = story_rules("story-2/", SERVER | broken, proofs={"AC-2.1": PROOFS["AC-2.1"]})
    honest = next(r for r in cheating if "fix" in r["id"]) | {"write": GREETING}
    result = run_pipeline(project, script, rules=[honest, *cheating])

    assert result.code == 0, result.output
    assert "test_greets_the_world" in prompt(script, "story-2/fix-1")
    assert project.read("tests/test_greeting.py") == GREETING["tests/test_greeting.py"]


@pytest.mark.slow
def test_devops_gets_the_log_of_an_app_that_exits_at_start(project, script):
    wrong = rule("release-1/launch-1/*", "deploy-report", launch={"start": "echo no such module; exit 3"})
    assert run_pipeline(project, script, rules=[wrong]).code == 0
    assert "no such module\n" in prompt(script, "release-1/launch-2/deploy-report").split("it failed:")[1]


@pytest.mark.slow
def test_a_configured_app_that_exits_at_start_names_the_cause_and_resumes_once_mended(project, script):
    result = run_pipeline(project, script, config='[deploy]\nstart = "echo $((6 * 7)) is missing; exit 3"\n')
    assert (result.code, result.json["url"]) == (1, None)
    assert "42 is missing" in result.json["reason"]

    project.write(
        {".boss/config.toml": f"[deploy]\nstart = {json.dumps(START)}\n{CONFIG['.boss/config.toml']}"}
    )
    undecided = project.boss("resume")
    assert undecided.code == 4
    assert '-start = "echo' in undecided.stderr
    assert project.boss("resume", "--accept-policy").code == 0
    assert "devops" not in roles(script)
    assert project.is_clean()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "absent", "stage_2"),
    [
        (["--pack", "core"], {"ui-designer", "tech-lead", "scrum-master", "devops"}, "skipped"),
        (["--roles", "core"], {"ui-designer", "tech-lead", "scrum-master", "devops"}, "skipped"),
        (["--pack", "api-only"], {"ui-designer", "frontend"}, "completed"),
        (
            ["--pack", "solana-contract"],
            {"ui-designer", "tech-lead", "scrum-master", "frontend"},
            "completed",
        ),
        (["--skip-ui", "--jobs", "2"], {"ui-designer"}, "completed"),
    ],
)
def test_a_pack_decides_who_works(project, script, flags, absent, stage_2):
    backend_only = [story | {"role": "backend"} for story in STORIES]
    rules = [rule("*/tasks", "tasks", stories=backend_only)] if "frontend" in absent else []
    waiver = '[gates.waive]\ndependency-audit = "no network"\n'
    result = run_pipeline(project, script, *flags, rules=rules, config=waiver)

    assert result.code == 0, result.output
    assert httpx.get(result.json["url"], trust_env=False).is_success
    assert roles(script) == set(ROLES) - absent
    assert statuses(project) == ["completed", stage_2, "completed", "completed"]
    is_solana = "solana-contract" in flags
    assert ("PDA seeds" in prompt(script, "story-1/plan")) is is_solana
    assert "security-audit" in execution(project)["qualityGates"]


@pytest.mark.slow
def test_skip_deploy_still_gates_and_a_later_run_continues_from_stage_4(project, script):
    result = run_pipeline(project, script, "--skip-deploy")
    assert (result.code, result.json["url"]) == (0, None)
    assert list(execution(project)["qualityGates"]) == ["gate0", "gate1", "security-audit"]
    assert "devops" not in roles(script)

    before = len(script.calls)
    proofs = [{"id": name, "tests": tests} for name, tests in PROOFS.items()]
    agent = script.agent(rule("*/qa-report", "qa-report", criteria=proofs), *pipeline_rules())
    later = project.boss("run", "--roles", "full", "--continue-from", "4", "--json", "--agent", agent)
    assert httpx.get(later.json["url"], trust_env=False).is_success
    assert [call["role"] for call in script.calls[before:]] == ["devops", "qa"]


@pytest.mark.slow
def test_a_chinese_requirement_in_an_existing_codebase(project, script):
    project.commit({**CONFIG, "AGENTS.md": "Use tabs.\n", "old.py": "OLD = 1\n"})
    project.write({"需求.md": "\ufeff# 问候服务\r\n\r\n按名字问候。\r\n"})
    result = project.boss(
        "run",
        "需求.md",
        "--roles",
        "full",
        "--quick",
        "--json",
        "--agent",
        script.agent(*pipeline_rules("zh")),
    )

    assert result.code == 0, result.output
    assert "## 用户故事" in prompt(script, "plan-1/prd")
    assert "existing codebase" in prompt(script, "plan-1/architecture")
    assert "AGENTS.md" in prompt(script, "plan-1/architecture")
    assert "## Boss 执行的检查" in project.read(f".boss/{result.json['feature']}/qa-report.md")
    assert project.is_clean()


@pytest.mark.slow
def test_a_follow_up_review_is_one_call_and_keeps_the_tests_named_for_the_criteria(project, script):
    patch = {
        "id": "story-1/patch",
        "run": "echo '# Why' >> greeting.py",
        "answer": work_answer(["greeting.py"]),
    }
    rules = [
        finds("story-1/review/qa", "Wrong."),
        judges("*triage", ("high", "patch", {"remedy": "Fix."})),
        patch,
        finds("*followup-1/review/quick"),
    ]
    result = run_pipeline(project, script, "--skip-deploy", rules=rules, config='[build]\nreview = "quick"\n')
    assert result.code == 0, result.output
    assert [task for task in script.ids if "followup" in task] == ["story-1/followup-1/review/quick"]


@pytest.mark.slow
def test_a_fix_and_a_patch_are_told_the_packs_guidance(project, script):
    project.commit(
        {
            ".boss/packs/mine/pipeline.json": '{"config": {}}',
            ".boss/packs/mine/guidance.md": "Money is in cents.",
        }
    )
    work = work_answer(GREETING, {"AC-1.1": PROOFS["AC-1.1"]})
    rules = [
        {"id": "story-1/implement", "write": GREETING | {"greeting.py": "greet = str\n"}, "answer": work},
        {"id": "story-1/fix-1", "write": GREETING, "answer": work},
        finds("story-1/review/qa", "Wrong."),
        {
            "id": "story-1/mend",
            "run": "echo '# Why' >> greeting.py",
            "answer": work | {"resolutions": [{"id": "1", "outcome": "fixed"}]},
        },
    ]
    result = run_pipeline(project, script, "--pack", "mine", "--skip-deploy", rules=rules)
    assert result.code == 0, result.output
    for task in ("implement", "fix-1", "mend"):
        assert prompt(script, f"story-1/{task}").count("Money is in cents.") == 1


@pytest.mark.slow
def test_both_developers_take_turns_in_a_run_that_is_recorded(project, script, tmp_path):
    story = STORIES[0] | {"role": "both", "criteria": list(PROOFS)}
    rules = [
        rule("*/tasks", "tasks", stories=[story]),
        {"id": "story-1/implement", "write": GREETING, "answer": work_answer(GREETING, summary="It greets.")},
        {"id": "story-1/implement-2", "write": SERVER, "answer": work_answer(SERVER, PROOFS)},
    ]
    result = run_pipeline(project, script, "--skip-deploy", "--record", str(tmp_path / "tape"), rules=rules)
    assert result.code == 0, result.output
    assert [call["role"] for call in script.calls if "/implement" in call["id"]] == ["backend", "frontend"]
    assert "It greets." in prompt(script, "story-1/implement-2")
    assert {"greeting.py", "server.py"} <= set(project.git("ls-files").split())


@pytest.mark.slow
def test_a_misspelt_build_setting_is_reported_once(project, script):
    project.commit({"_bmad/custom/bmad-build-auto.toml": 'workflow.On_Complete = "Tell the team"'})
    result = run_pipeline(project, script, "--skip-deploy")
    assert result.code == 0, result.output
    warnings = feature_dir(project.root, FEATURE).journal().events(kind="warning")
    assert sum("`workflow.On_Complete`" in event.text for event in warnings) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("key", "absent"), [("skipDeploy", "devops"), ("skipReview", "tech-lead")])
def test_a_project_pack_skips_one_thing_and_guides_every_role(project, script, key, absent):
    pack = {"pipeline.json": json.dumps({"config": {key: True}}), "guidance.md": "Money is in cents.\n"}
    project.commit({f".boss/packs/mine/{name}": text for name, text in pack.items()})
    result = run_pipeline(project, script, "--pack", "mine")

    assert result.code == 0, result.output
    assert roles(script) == set(ROLES) - {absent}
    assert statuses(project) == ["completed"] * 4
    deploys = key != "skipDeploy"
    assert (bool(result.json["url"]), "gate2" in execution(project)["qualityGates"]) == (deploys, deploys)
    unguided = [call for call in script.calls if "Money is in cents." not in call["prompt"]]
    assert [call["id"] for call in unguided if call["role"] in ROLES] == []
