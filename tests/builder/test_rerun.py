"""The same `boss build` again, after one that stopped."""

from tests.support.builds import EPIC, GREET, INTENT, SPEC, spec_text

QUICKLY = ("--review", "none")


def test_a_failed_agent_is_reported_with_the_usual_keys_and_another_can_take_over(builds, tmp_path):
    failed = builds.run(INTENT, *QUICKLY, exit=1)
    assert (failed.code, failed.json["blocking_condition"], failed.json["spec_file"]) == (2, None, SPEC)
    builds.script = type(builds.script)(tmp_path / "another")
    builds.done(INTENT, *QUICKLY)
    assert builds.script.ids == ["implement"]
    assert builds.project.is_clean()


def test_a_story_that_failed_in_planning_is_read_again(builds):
    story = ("--spec-folder", "epic", "--story", "1", *QUICKLY)
    builds.project.commit(EPIC)
    assert builds.run(*story, rules=[{"id": "plan", "exit": 1}]).code == 2
    builds.project.commit({"epic/stories.yaml": "- {id: '1', title: Greet, description: In French.}\n"})
    builds.done(*story)
    assert "In French." in builds.prompt("plan")


def test_after_an_edit_the_spec_on_disk_decides_and_the_work_so_far_is_saved(builds):
    builds.project.commit({SPEC: spec_text("ready-for-dev")})
    builds.stop_at("review/quick", SPEC, "--review", "quick", files=GREET | {"first.txt": "first try"})
    builds.project.write({SPEC: spec_text("ready-for-dev", body="\nA person's note.\n")})
    assert "A person's note." in builds.done(SPEC, "--review", "quick").body
    assert builds.script.ids[-2:] == ["attempt-2/implement", "attempt-2/review/quick"]
    saved = next(ref for ref in builds.saved_refs() if "unfinished" in ref)
    assert builds.project.git("show", f"{saved}:first.txt") == "first try"


def test_other_options_carry_on_with_the_same_spec(builds):
    builds.stop_at("review/quick", INTENT, "--review", "quick")
    spec = builds.done(INTENT, *QUICKLY)
    assert (spec.path, spec.value("review")) == (builds.project.root / SPEC, "none")
    assert builds.script.ids == ["plan", "implement", "review/quick"]


def test_an_edit_of_the_policy_is_not_passed_over_in_silence(builds):
    builds.stop_at("implement", INTENT, *QUICKLY)
    builds.project.commit({".boss/config.toml": "[build]\nfix_attempts = 0\n"})
    result = builds.run(INTENT, *QUICKLY)
    assert (result.code, "fix_attempts" in result.output, "--accept-policy" in result.output) == (
        4,
        True,
        True,
    )
