"""The five inputs, and where each status enters."""

import pytest

from tests.support.build_rules import plan_answer, work_answer
from tests.support.builds import ARTIFACTS, BMAD_ARTIFACTS, EPIC, GREET, INTENT, SPEC, spec_text

QUICKLY = ("--review", "none")
LENSES = ["blind-hunter", "edge-case-hunter", "verification-gap", "intent-alignment"]


def test_free_text_ends_in_one_commit_with_a_whole_record(builds):
    baseline = builds.project.git("rev-parse", "HEAD")
    result = builds.run(INTENT, "--review", "thorough")
    spec = builds.spec(result)
    assert (result.code, result.json["blocking_condition"], result.json["spec_file"]) == (0, None, SPEC)
    assert result.json["commits"] == builds.project.git("rev-list", f"{baseline}..").split()
    keys = ("status", "baseline_revision", "route", "route_source", "review", "review_source", "lenses_ran")
    assert [spec.front[key] for key in keys] == [
        "done",
        baseline,
        "full",
        "auto",
        "thorough",
        "pinned",
        LENSES,
    ]
    assert sorted(builds.script.ids) == sorted(["plan", "implement", *(f"review/{name}" for name in LENSES)])
    assert [call["id"] for call in builds.script.calls if call["access"] == "write"] == ["implement"]
    assert "`greet.py`" in spec.result
    assert builds.project.is_clean()


@pytest.mark.parametrize(
    ("status", "tasks"),
    [
        ("draft", ["plan", "implement", "review/quick"]),
        ("ready-for-dev", ["implement", "review/quick"]),
        ("In-Progress", ["implement", "review/quick"]),
    ],
)
def test_a_spec_enters_by_its_status_and_keeps_its_contract(builds, status, tasks):
    builds.project.commit({SPEC: spec_text(status, "owner: kept # as it is\n")})
    spec = builds.done(SPEC, "--review", "quick", plan={"problem": "Another problem."})
    assert builds.script.ids == tasks
    assert spec.contract == "## Intent\n\n**Problem:** Nobody is greeted."
    assert "owner: kept # as it is\n" in builds.project.read(SPEC)


def test_in_review_takes_what_is_uncommitted_as_the_work_and_verifies_it(builds):
    body = "\n## Verification\n\n- `grep Hello greet.py`\n"
    builds.project.commit({SPEC: spec_text("in-review", body=body)})
    builds.project.write(GREET)
    assert "`grep Hello greet.py` exited 0" in builds.done(SPEC, "--review", "quick").result
    assert builds.script.ids == ["review/quick"]
    assert builds.project.is_clean()


def test_a_bare_flip_to_in_review_is_not_done(builds):
    builds.project.commit({SPEC: spec_text("in-review")})
    builds.blocked("implementation verification failed", SPEC)


@pytest.mark.parametrize("has_baseline", [True, False])
def test_done_starts_a_follow_up_review_with_the_counter_reset(builds, has_baseline):
    baseline = builds.project.git("rev-parse", "--short", "HEAD") if has_baseline else "see the pull request"
    front = f"baseline_revision: {baseline}\nreview_loop_iteration: 3\nfollowup_review_recommended: true\n"
    builds.project.commit(GREET | {SPEC: spec_text("done", front)})
    reads = {
        "id": "review/*",
        "run": "grep -q '^+def greet' .boss/.meta/*/change.diff",
        "answer": {"findings": []},
    }
    spec = builds.done(SPEC, "--review", "quick", rules=[reads])
    assert (spec.value("review_loop_iteration"), spec.followup_review_recommended) == ("0", False)
    assert spec.value("baseline_revision") == baseline
    assert builds.script.ids == ["review/quick"]


@pytest.mark.parametrize("words", [(INTENT, "--halt-after-planning"), (f"{INTENT}. Halt after planning.",)])
def test_halting_after_planning_and_carrying_on(builds, words):
    result = builds.run(*words)
    assert (result.code, result.json["status"], builds.script.ids) == (0, "ready-for-dev", ["plan"])
    assert "Halt after" not in builds.prompt("plan")
    assert builds.project.is_clean()
    builds.done(SPEC, *QUICKLY)
    assert builds.script.ids == ["plan", "attempt-2/implement"]


def test_a_chosen_oneshot_has_a_short_spec_and_a_quick_review(builds):
    spec = builds.done(INTENT, plan={"route": "oneshot"})
    assert builds.script.ids == ["plan", "implement", "review/quick"]
    assert not spec.section("Code Map")


@pytest.mark.parametrize("intent", [INTENT, "按名字问候", "replace the TBD in the greeting"])
def test_a_pinned_oneshot_takes_one_call(builds, intent):
    answer = work_answer(GREET, title="Greet", type="bugfix")
    spec = builds.done(intent, "--set", "workflow.route=oneshot", *QUICKLY, answer=answer)
    assert builds.script.ids == ["implement"]
    assert intent in spec.contract
    assert [spec.value(key) for key in ("title", "type", "route_source")] == ["Greet", "bugfix", "pinned"]


def test_planning_a_draft_adds_to_its_context(builds):
    builds.project.commit({SPEC: spec_text("draft", "context:\n  - '{project-root}/rules.md'\n")})
    result = builds.run(SPEC, "--halt-after-planning", plan={"context": ["api.md", "rules.md"]})
    assert builds.spec(result).front["context"] == ["{project-root}/rules.md", "{project-root}/api.md"]


def test_a_repaired_plan_goes_on_with_its_warnings(builds):
    repaired = plan_answer(multiple_goals=True, approach="Greet. " * 1000)
    rules = [{"id": "plan-repair", "answer": repaired}]
    spec = builds.spec(builds.run(INTENT, "--halt-after-planning", plan={"approach": "TBD"}, rules=rules))
    assert (spec.status, spec.front["warnings"]) == ("ready-for-dev", ["oversized", "multiple-goals"])


def test_an_intent_file_names_the_spec_and_a_clash_gets_a_number(builds):
    taken = {f"{ARTIFACTS}/spec-ticket.md": spec_text("done")}
    builds.project.commit(taken | {"Ticket.md": "---\nstatus: open\n---\nGreet in French."})
    result = builds.run("Ticket.md", "--halt-after-planning")
    assert result.json["spec_file"] == f"{ARTIFACTS}/spec-ticket-2.md"
    assert "Greet in French." in builds.prompt("plan")


def test_a_numbered_story_gets_the_cached_epic_context_and_the_previous_story(builds):
    previous = spec_text("done", body="\n## Design Notes\n\nNames are trimmed.\n")
    builds.project.commit(
        {
            "_bmad-output/planning-artifacts/epics.md": "# Epics",
            f"{BMAD_ARTIFACTS}/spec-3-1-first.md": previous,
        }
    )
    rules = [{"id": "epic-context", "answer": {"title": "Greetings", "goal": "Be polite."}}]
    for story in ("Story 3.2", "3-3-later"):
        assert builds.run(story, "--halt-after-planning", rules=rules).code == 0
        assert all(text in builds.prompt("plan") for text in ("Be polite.", "Names are trimmed."))
    assert builds.script.ids == ["epic-context", "plan", "plan"]
    assert builds.project.read(f"{BMAD_ARTIFACTS}/epic-3-context.md").startswith(
        "# Epic 3 Context: Greetings\n"
    )
    builds.project.commit({"_bmad-output/planning-artifacts/epics.md": "# Newer epics"})
    builds.run("3.4", "--halt-after-planning", rules=rules)
    assert builds.script.ids.count("epic-context") == 2


def test_without_planning_documents_the_epic_context_says_so(builds):
    assert builds.run("3.1", "--halt-after-planning").code == 0
    assert builds.script.ids == ["plan"]
    for text in (builds.project.read(f"{ARTIFACTS}/epic-3-context.md"), builds.prompt("plan")):
        assert "Planning artifacts were unavailable." in text


@pytest.mark.parametrize("intent", ["PROJ-123", "#42", "issue 42", "https://tracker.example/PROJ-123"])
def test_a_ticket_id_is_looked_up_even_on_a_pinned_oneshot(builds, intent):
    builds.done(intent, "--route", "oneshot", *QUICKLY, plan={"route": "oneshot"})
    assert builds.script.ids == ["plan", "implement"]
    assert all(text in builds.prompt("plan") for text in (intent, "This names a ticket"))


@pytest.mark.parametrize("intent", ["greet 2 people", "greet as PROJ-123 asks"])
def test_prose_with_a_number_is_not_a_ticket_id(builds, intent):
    builds.run(intent, "--halt-after-planning")
    assert "This names a ticket" not in builds.prompt("plan")


def test_a_story_is_planned_from_its_entry_its_epic_and_its_siblings(builds):
    sibling = spec_text("done", body="\n## Code Map\n\nSIBLING MAP\n\n## Review Triage Log\n\nSIBLING LOG\n")
    epic = {"epic/SPEC.md": "---\ncompanions: [stack.md]\n---\nEPIC GOAL", "epic/stack.md": "THE STACK"}
    builds.project.commit(EPIC | epic | {"epic/stories/2-part.md": sibling})
    spec = builds.done("/bmad-build-auto Spec folder: epic. Story id: 1. Be brief.", *QUICKLY)
    prompt = builds.prompt("plan")
    assert all(
        text in prompt for text in ("Say hello.", "Be brief.", "EPIC GOAL", "THE STACK", "SIBLING MAP")
    )
    assert not any(text in prompt for text in ("CALLER ONLY", "Say goodbye.", "SIBLING LOG"))
    assert (spec.path.name, spec.title) == ("1-greet.md", "Greet")


def test_deleting_a_blocked_record_starts_the_story_afresh(builds):
    builds.project.commit(EPIC | {"epic/stories/1-unresolved.md": spec_text("blocked")})
    (builds.project.root / "epic/stories/1-unresolved.md").unlink()
    builds.done("--spec-folder", "epic", "--story", "1", *QUICKLY)
    assert builds.project.is_clean()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ((" ",), "nothing to build"),
        (("missing/spec.md",), "no file missing/spec.md"),
        (("x" * 100_001,), "limit of 100,000"),
        (("caf\udce9",), "not UTF-8"),
        (("--story", "1"), "go together"),
        (("--spec-folder", "nowhere", "--story", "1"), "no folder nowhere"),
        (("--spec-folder", "epic", "--story", "../1"), "cannot be a story's id"),
        (("--spec-folder", "epic", "--story", "1"), "1 and 1-1"),
        (("spec-broken.md",), "not valid YAML"),
        ((INTENT, "--set", "workflow.route=fast"), "workflow.route"),
        ((INTENT, "--set", "colour=red"), "sets nothing"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(builds, args, cause):
    clash = "- {id: 1, title: A, description: a}\n- {id: 1-1, title: B, description: b}\n"
    builds.project.commit({"epic/stories.yaml": clash, "spec-broken.md": "---\nstatus: [\n---\n"})
    result = builds.run(*args)
    assert (result.code, cause in result.stderr) == (2, True), result.output
    assert not (builds.project.root / ".boss").exists()
    assert builds.project.is_clean()
