"""Stages 1 and 2. Each run stops at the plan's checkpoint, or before it."""

import json

import pytest

from boss.documents import stories
from tests.support.pipeline_rules import (
    CONFIG,
    FOLDER,
    REQUIREMENT,
    STORIES,
    auto_rules,
    document,
    pipeline_rules,
    rule,
)

REJECTION = {
    "verdict": "rejected",
    "objections": [{"artifact": "architecture.md", "reason": "It loses data."}],
}


def plan(project, script, *rules, flags=(), config=""):
    project.write({name: config + text for name, text in CONFIG.items()})
    return project.boss(
        "run",
        REQUIREMENT,
        "--roles",
        "full",
        "--json",
        *flags,
        "--agent",
        script.agent(*rules, *pipeline_rules()),
    )


def prompt(script, task_id):
    return next(call["prompt"] for call in script.calls if call["id"] == task_id)


def test_without_a_terminal_the_run_pauses_at_the_plan_and_can_be_sent_back(project, script):
    result = plan(project, script)
    assert (result.code, result.json["status"]) == (4, "paused")
    assert [story.criteria for story in stories.load(project.root / FOLDER)] == [["AC-1.1"], ["AC-2.1"]]
    assert project.is_clean()

    assert project.boss("resume", "--send-back", "Greet in Welsh too.").code == 4
    assert "Greet in Welsh too." in prompt(script, "plan-2/prd")
    state = json.loads(project.read(f"{FOLDER}/.meta/execution.json"))
    assert [entry["decision"] for entry in state["humanInterventions"]] == ["sent-back"]
    assert len(script.ids) == len(set(script.ids)) == 10


def test_the_architect_and_the_designer_work_at_the_same_time(project, script, tmp_path):
    def meeting(name, other):
        wait = f"for i in $(seq 600); do [ -e {tmp_path}/{other} ] && exit 0; sleep 0.1; done; exit 1"
        return rule(f"*/{name}", name) | {"run": f"touch {tmp_path}/{name}; {wait}"}

    assert (
        plan(project, script, meeting("architecture", "ui-spec"), meeting("ui-spec", "architecture")).code
        == 4
    )


@pytest.mark.slow
def test_a_rejection_goes_to_the_author_it_names_a_bounded_number_of_times(project, script):
    result = plan(project, script, rule("plan-[123]/tech-review", "tech-review", **REJECTION))
    assert result.code == 1
    assert "It loses data." in result.json["reason"]
    assert "It loses data." in prompt(script, "plan-2/architecture")
    redone = [f"plan-{n}/{name}" for n in (2, 3) for name in ("architecture", "tech-review")]
    assert script.ids[4:] == redone

    assert project.boss("resume").code == 4
    assert script.ids[8:] == ["plan-4/architecture", "plan-4/tech-review", "plan-4/tasks"]


def test_faulty_documents_go_back_to_their_authors(project, script):
    pale = [{"use": "hint", "text": "#aaaaaa", "background": "#ffffff"}]
    faulty = [
        rule("plan-1/prd", "prd", document=document("prd.md").replace("## User stories", "## People")),
        rule("plan-1/architecture", "architecture", document=document("architecture.md") + "\n{{DATA}}"),
        rule("plan-1/ui-spec", "ui-spec", color_pairs=pale),
        rule("plan-1/tasks", "tasks", stories=STORIES[:1]),
    ]
    assert plan(project, script, *faulty).code == 4
    assert "`## User stories` is missing" in prompt(script, "plan-1/prd~1")
    assert "{{DATA}} is still there" in prompt(script, "plan-1/architecture~1")
    assert "contrast of 2.32:1" in prompt(script, "plan-1/ui-spec~1")
    assert "AC-2.1 belongs to no story" in prompt(script, "plan-1/tasks~1")


def test_a_role_with_nothing_to_do_is_not_called(project, script):
    assert plan(project, script, rule("*/prd", "prd", has_ui=False)).code == 4
    assert [call["role"] for call in script.calls] == ["pm", "architect", "tech-lead", "scrum-master"]


def test_a_role_that_declines_blocks_the_run_until_it_is_answered(project, script):
    result = plan(project, script, {"id": "plan-1/prd", "answer": {"blocked": "Greet whom?"}})
    assert result.code == 3
    assert "Greet whom?" in result.json["reason"]

    assert project.boss("resume", "--send-back", "Visitors.").code == 4
    assert "The user answers: Visitors." in prompt(script, "plan-1/prd-again-2")


@pytest.mark.slow
def test_interactive_asks_three_times_and_uses_a_persons_edits(project, script):
    assert "The design" in plan(project, script, flags=["--hitl-level", "interactive"]).json["reason"]
    edited = project.read(f"{FOLDER}/architecture.md").replace("The gist of architecture.md.", "Use my way.")
    project.write({f"{FOLDER}/architecture.md": edited})
    assert "The plan" in project.boss("resume", "--json").json["reason"]
    assert "Use my way." in prompt(script, "plan-1/tech-review")
    assert "The release" in project.boss("resume", "--json").json["reason"]

    project.commit({"notes.txt": "Added after the gates ran.\n"})
    assert "The release" in project.boss("resume", "--json").json["reason"]
    assert "release-2/qa-report" in script.ids
    assert project.boss("resume").code == 0


def test_a_criterion_that_a_person_adds_needs_a_story(project, script):
    plan(project, script)
    project.write({f"{FOLDER}/prd.md": project.read(f"{FOLDER}/prd.md") + "\n- AC-3.1: It waves.\n"})
    result = project.boss("resume")
    assert result.code == 2
    assert "AC-3.1 belongs to no story" in result.output
    assert not any(name.startswith("story") for name in script.ids)


@pytest.mark.parametrize(
    ("roles", "pm", "designer"), [("auto", "plan", "plan"), ("full", "prd", "ui-spec")], ids=["auto", "full"]
)
def test_a_new_product_is_compared_with_others_and_gets_a_look(folder, script, roles, pm, designer):
    folder.write(CONFIG)
    agent = script.agent(*(auto_rules() if roles == "auto" else pipeline_rules()))
    assert folder.boss("run", REQUIREMENT, "--roles", roles, "--agent", agent).code == 4
    assert "are from memory" in prompt(script, f"plan-1/{pm}")
    assert "a look of its own" in prompt(script, f"plan-1/{designer}")
