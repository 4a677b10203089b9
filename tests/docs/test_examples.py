"""The manual's shell blocks, run by bash as they stand on the page. The agent is a script, not a model."""

import json
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from boss.documents import specs, stories
from boss.views import spec_status
from tests.docs.pages import BLOCKS, ROOT, blocks_in
from tests.support.build_rules import story_rules, work_answer
from tests.support.builds import ARTIFACTS
from tests.support.epics import epic_files, story
from tests.support.pipeline_rules import GREETING, NO_BROWSER, PLAN, SERVER, auto_rules
from tests.support.projects import Project
from tests.support.tested_projects import TINY_TOOLCHAIN

ONLY_PARSED = {
    "README.md": "sets up a clone, and needs a coding agent",
    "README.zh.md": "the same",
    "docs/agents.md#the-built-in-agent": "needs a model",
    "docs/epic.md#clusters": "needs a Temporal server",
    "docs/git.md": "needs a forge; tests/forge runs these commands against a scripted one",
}
RUN = set()
SEARCH = "specs/search"
CHANGES = story_rules("*", {}, run="echo changed > $(mktemp change-XXXXXX)")
BOSS_SKILL = {
    ".boss/user-auth/prd.md": "# Greetings\n\nVisitors are greeted by name.\n",
    ".boss/user-auth/architecture.md": "# Architecture\n\nThe standard library alone.\n",
    ".boss/user-auth/tasks.md": "# Tasks\n\n#### Task T-001：Greet\n\nWrite `server.py`.\n",
}


def shown(section):
    """The lines of the section's shell blocks that call Boss."""
    blocks = [block for block in BLOCKS if block.section == f"docs/{section}" and block.boss_lines]
    return [line for block in blocks for line in block.lines]


def runs(*sections):
    """Gives a test the lines of these sections."""
    RUN.update(f"docs/{section}" for section in sections)
    return pytest.mark.parametrize(
        "lines", [[line for section in sections for line in shown(section)]], ids=sections[:1]
    )


def shell(project, *lines, code=0):
    """Each line must exit with `code`. Returns what they printed."""
    printed = ""
    for line in lines:
        done = subprocess.run(
            ["bash", "-c", line], cwd=project.root, input="", capture_output=True, text=True
        )
        assert done.returncode == code, f"{line}\n{done.stdout}{done.stderr}"
        printed += done.stdout
    return printed


def configure(project, agent, files=None, tables=""):
    project.commit({".boss/config.toml": f"[agent]\nname = {json.dumps(agent)}\n{tables}"} | (files or {}))


def for_pipeline(project, script, *rules, files=None):
    configure(project, script.agent(*rules, *auto_rules()), files, NO_BROWSER + TINY_TOOLCHAIN)


def clone(project, name):
    project.git("clone", "--quiet", ".", f"../{name}")
    return Project(project.root.with_name(name))


def statuses(project):
    return [story.status for story in spec_status.read_folder(project.root / SEARCH)]


def greeting(project, *feature):
    return httpx.get(project.boss("status", *feature, "--json").json["url"].rstrip("/") + "/Ada").text


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


def test_every_block_is_run_or_has_a_reason_not_to_be():
    sections = {block.section for block in BLOCKS if block.boss_lines}
    assert {section for section in sections if not section.startswith(tuple(ONLY_PARSED))} == RUN


@pytest.mark.slow
@runs(
    *(f"start.md#{s}" for s in ("install", "your-first-product", "look-at-the-result", "your-first-change"))
)
def test_getting_started(folder, script, lines):
    files = {name: text.replace("Hello", "Welcome") for name, text in (GREETING | SERVER).items()}
    answer = work_answer(files, {}, revision={"criteria": [], "edits": []})
    agent = script.agent(
        {"id": "*story-change/*implement", "write": files, "answer": answer},
        {"id": "*/review/quick", "answer": {"findings": []}},
        *auto_rules(),
    )
    folder.write({".boss/config.toml": f"[agent]\nname = {json.dumps(agent)}\n{NO_BROWSER}{TINY_TOOLCHAIN}"})
    doctor, run, approve, *look, change, rollback, deploy, stop = lines
    shell(folder, doctor)
    assert "Which language?" in shell(folder, run, code=4)
    assert "Open it." in shell(folder, approve)
    url = folder.boss("status", "--json").json["url"]
    assert url in shell(folder, *look)
    assert "AC-2.1" in folder.read("../report.html")
    for line, word in [(change, "Welcome"), (rollback, "Hello"), (deploy, "Welcome")]:
        shell(folder, line)
        assert httpx.get(url).text == f"{word}, world!"
    shell(folder, stop)
    assert folder.boss("app", "status").code == 1


@runs("moving.md#stages-by-hand")
def test_stages_by_hand(project, lines):
    shell(project, *lines)
    stage = json.loads(project.read(".boss/user-auth/.meta/execution.json"))["stages"]["1"]
    assert (stage["status"], stage["artifacts"]) == ("completed", ["prd.md", "architecture.md"])


@runs("plugins.md#templates")
def test_templates(project, lines):
    template = Path(shell(project, *lines).splitlines()[0])
    assert template.read_text().splitlines()[-1] in project.read(".boss/bookmarks/prd.md")


@runs("agents.md#inside-your-coding-agent")
def test_installing(project, lines):
    shell(project, *lines)
    assert {".claude/skills/boss/SKILL.md", ".agents/skills/boss/SKILL.md"} < {
        *project.git("ls-files").split()
    }


@runs("moving.md#from-boss-skill")
def test_moving_from_boss_skill(project, lines):
    project.commit(BOSS_SKILL)
    shell(project, *lines)
    assert (
        json.loads(project.read(".boss/user-auth/.meta/execution.json"))["stages"]["2"]["status"]
        == "completed"
    )


@pytest.mark.slow
@runs("moving.md#from-bmad")
def test_moving_from_bmad(project, script, lines):
    configure(project, script.agent(*CHANGES), epic_files([story(i) for i in "123"], SEARCH))
    look, plan, build = lines
    assert "Part 3" in shell(project, look)
    assert project.git("status", "--porcelain", "--ignored") == ""
    shell(project, plan)
    assert statuses(project) == ["pending", "pending", "ready-for-dev"]
    shell(project, build)
    assert statuses(project) == ["done"] * 3


@pytest.mark.slow
@runs("plugins.md#commands")
def test_plugins(project, lines):
    shutil.copytree(ROOT / "examples/plugins", project.root / ".boss/plugins")
    project.boss("init", "bookmarks")
    assert "No TODO is left." in shell(project, *lines)
    assert "no-todo" in project.read(".boss/bookmarks/.meta/execution.json")


@pytest.mark.slow
@runs("build.md#builds")
def test_builds(project, script, lines):
    files = epic_files([story(i) for i in "123"], SEARCH) | {"ticket.md": "Greet people by name.\n"}
    configure(project, script.agent(*CHANGES), files)
    shell(project, *lines)
    written = (project.root / ARTIFACTS).glob("spec-*.md")
    assert [specs.read_spec(path).status for path in written] == ["done", "done"]
    assert statuses(project) == ["pending", "pending", "done"]


@pytest.mark.slow
@runs("epic.md#epics")
def test_an_epic_of_the_list_on_the_page(project, script, lines):
    (listed,) = [block.text for block in blocks_in("yaml") if block.section == "docs/epic.md#the-list"]
    configure(project, script.agent(*CHANGES), epic_files([], SEARCH) | {f"{SEARCH}/stories.yaml": listed})
    dry_run, whole, one = lines
    assert "Show results" in shell(project, dry_run)
    assert script.calls == []
    shell(other := clone(project, "other"), one)
    assert statuses(other) == ["pending", "pending", "done"]
    shell(project, whole, code=4)  # the first story has a checkpoint
    assert statuses(project) == ["ready-for-dev", "done", "pending"]


@pytest.mark.slow
@runs("epic.md#blocked-stories")
def test_answering_a_blocked_story(project, script, lines):
    declines = {"id": "*story-3/*plan", "answer": {"blocked": "Whole words, or parts?"}}
    configure(project, script.agent(declines, *CHANGES), epic_files([story(i) for i in "123"], SEARCH))
    assert project.boss("epic", SEARCH).code == 3
    script.agent(*CHANGES)
    shell(project, *lines)
    assert statuses(project) == ["done"] * 3


@runs("epic.md#deferred-findings")
def test_deferred_findings(project, lines):
    record = "---\nstatus: done\ndeferred:\n  - summary: The cache leaks.\n---\n"
    project.commit(epic_files([story("1")], SEARCH) | {f"{SEARCH}/stories/1-part.md": record})
    (finding,) = project.boss("deferred", SEARCH, "--json").json["findings"]
    shell(project, *(line.replace("3fa29c1e", finding["id"]) for line in lines))
    assert stories.load(project.root / SEARCH)[-1].id == f"deferred-{finding['id']}"


@pytest.mark.slow
@runs("pipeline.md#runs")
def test_the_pipeline(project, script, lines):
    for_pipeline(project, script, files={"requirements.md": "A greeting service.\n"})
    with_approval, quick = lines
    assert "boss resume" in shell(clone(project, "other"), with_approval, code=4)
    shell(project, quick)
    assert greeting(project) == "Hello, Ada!"


@pytest.mark.slow
@runs("gates.md#gates", "audit.md#receipts", "deploy.md#managing-a-local-app")
def test_a_delivered_feature(project, script, lines):
    for_pipeline(project, script)
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert project.boss("run", "bookmarks", "--quick").code == 0
    printed = shell(project, *lines)
    assert all(check in printed for check in ("coverage", "criteria", "latency"))
    url = project.boss("app", "status", "bookmarks", "--json").json["url"]
    assert httpx.get(url).text == "Hello, world!"


@pytest.mark.slow
@runs("moving.md#continuing-a-feature")
def test_continuing_a_folder_from_boss_skill(project, script, lines):
    for_pipeline(project, script, *story_rules("*story-T-001/", GREETING | SERVER), files=BOSS_SKILL)
    shell(project, *lines)
    assert greeting(project, "user-auth") == "Hello, Ada!"


@pytest.mark.slow
@runs("agents.md#record-and-replay")
def test_record_and_replay(project, script, lines):
    for_pipeline(project, script)
    other, (record, replay) = clone(project, "other"), lines
    shell(project, record)
    calls = script.ids
    shell(other, replay)
    assert (greeting(other), script.ids) == ("Hello, Ada!", calls)


@pytest.mark.slow
@runs("agents.md#host")
def test_host(project, script, lines):
    for_pipeline(project, script)
    start, wait, submit = lines
    shell(project, start, code=4)
    assert "plan-1/plan" in shell(project, wait)
    (task,) = project.boss("next", "--json").json["tasks"]
    project.write({task["answer_file"]: json.dumps(PLAN)})
    shell(project, submit)
    assert "plan-1/tech-review" in shell(project, wait)
