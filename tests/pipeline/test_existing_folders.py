"""Folders as boss-skill leaves them, continued by `boss run` with the scripted agent."""

import json

import httpx
import pytest

from tests.support.build_rules import story_rules
from tests.support.pipeline_rules import GREETING, NO_BROWSER, SERVER, pipeline_rules
from tests.support.tested_projects import TINY_TOOLCHAIN

pytestmark = pytest.mark.slow
EXPORT = ".boss/hello/.meta/execution.json"
PLAN = {
    ".boss/hello/prd.md": "# 问候服务\r\n\r\n## 1. 背景\r\n\r\n按名字问候来访者。\r\n",
    ".boss/hello/architecture.md": "# 架构\n\n只用标准库。\n",
    ".boss/hello/tasks.md": (
        "# 开发任务\n\n#### Task T-001：问候语\n\n写 `greeting.py`。\n\n**依赖**：无\n\n"
        "#### Task T-002：HTTP 服务\n\n写 `server.py`。\n\n**依赖**：T-001\n"
    ),
}
PARTIAL = json.dumps({"stages": {"1": "completed", "3": {"status": "failed", "retryCount": 2}}})
BROKEN = GREETING | SERVER | {"greeting.py": "def greet(name):\n    return name\n"}


def config(pipeline=""):
    return {".boss/config.toml": f"[pipeline]\n{pipeline}\n{NO_BROWSER}{TINY_TOOLCHAIN}"}


def agent(script):
    return script.agent(
        *story_rules("*story-T-001/", GREETING), *story_rules("*story-T-002/", SERVER), *pipeline_rules("zh")
    )


def run(project, script, *arguments):
    return project.boss(
        "run", "--roles", "full", "--feature", "hello", "--json", "--agent", agent(script), *arguments
    )


def documents(project):
    return {name: (project.root / name).read_bytes().decode() for name in PLAN}


@pytest.mark.parametrize("state", [{}, {EXPORT: PARTIAL}], ids=["absent", "partial-and-tracked"])
def test_a_task_list_alone_is_built_and_deployed(project, script, state):
    project.commit(config() | PLAN | state)
    assert project.boss("status", "hello").code == 0
    result = run(project, script, "--continue-from", 3, "--quick")
    assert (result.code, result.json["status"]) == (0, "completed"), result.output
    assert httpx.get(result.json["url"].rstrip("/") + "/Ada").text == "Hello, Ada!"
    assert [name for name in script.ids if name.endswith("/plan")] == ["story-T-001/plan", "story-T-002/plan"]
    assert (documents(project), project.is_clean()) == (PLAN, True)
    assert not state or project.read(".boss/hello/.meta/execution.original.json") == PARTIAL


def test_a_pack_is_used_from_where_boss_skill_keeps_it(project, script):
    pack = {"stages": [1], "roles": "custom", "agents": ["boss-pm"], "techStack": {"language": "fortran"}}
    project.write(config() | {"harness/pipeline-packs/brief/pipeline.json": json.dumps({"config": pack})})
    result = run(project, script, "一个问候服务", "--pack", "brief", "--quick")
    assert (result.code, script.ids) == (0, ["plan-1/prd"]), result.output
    assert "fortran" in script.calls[0]["prompt"]


def test_placeholders_do_not_stand_in_the_way_of_a_new_run(project, script):
    project.boss("init", "hello")
    project.write(config())
    result = run(project, script, "一个问候服务")
    assert (result.code, "waits for your approval" in result.json["reason"]) == (4, True), result.output


def test_written_documents_are_not_replaced_unasked(project, script):
    project.write(config() | PLAN)
    result = run(project, script, "一个问候服务")
    assert (result.code, "--continue-from" in result.output) == (2, True)
    assert (documents(project), script.ids) == (PLAN, [])


def test_an_uncommitted_report_that_is_redone_stays_in_history(project, script):
    project.commit(config() | PLAN | GREETING | SERVER)
    project.write({".boss/hello/qa-report.md": "# QA\n\n手工测试通过。\n"})
    result = run(project, script, "--continue-from", 4, "--quick", "--skip-deploy")
    assert result.code == 0, result.output
    assert "手工测试通过" in project.git("log", "--patch", "--", ".boss/hello/qa-report.md")


def claim_everything(project):
    for number, stage in project.boss("stage", "check", "hello", "--json").json["stages"].items():
        way = {"pending": ["running", "completed"], "running": ["completed"]}.get(stage["status"], [])
        for step in way:
            assert project.boss("stage", "update", "hello", number, step).code == 0
    for gate in ("gate0", "gate1", "gate2"):
        assert (
            project.boss("stage", "update", "hello", 4, "completed", "--gate", gate, "--gate-passed").code
            == 0
        )


def assert_refused_by_the_tests(project, result):
    assert (result.code, result.json["url"]) == (1, None), result.output
    assert "tests failed" in result.json["reason"]
    assert project.boss("app", "status", "hello").code != 0
    assert not (project.root / ".boss/hello/deploy-report.md").exists()


def test_claimed_gates_let_no_deployment_through(project, script):
    imported = json.dumps({"qualityGates": {"gate0": True, "gate1": {"passed": True}, "gate2": True}})
    project.commit(config("repair_rounds = 0") | PLAN | BROKEN | {EXPORT: imported})
    claim_everything(project)
    assert project.boss("app", "start", "hello").code != 0
    assert_refused_by_the_tests(project, run(project, script, "--continue-from", 4, "--quick"))


def test_claims_made_while_a_run_is_stopped_do_not_spare_it_the_gates(project, script):
    project.commit(config("repair_rounds = 0") | PLAN | BROKEN)
    stalled = script.agent(
        {"id": "*", "run": f"kill -TERM $(cat {project.root}/.boss/hello/.meta/run.lock); sleep 600"}
    )
    first = project.boss(
        "run", "--roles", "full", "--feature", "hello", "--continue-from", 4, "--quick", "--agent", stalled
    )
    assert first.code == 130, first.output
    claim_everything(project)
    agent(script)
    assert_refused_by_the_tests(project, project.boss("resume", "hello", "--json"))
