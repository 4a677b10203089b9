"""The `_bmad` layers and what they add to a build."""

import pytest

from boss.builder.folders import Folders, load_folders
from boss.builder.interface import BuildOptions
from boss.builder.workflow import load_workflow
from boss.config.bmad import merge
from boss.config.build import BuildConfig
from boss.errors import SetupError
from tests.support.builds import BMAD_SPEC, INTENT

TEAM, USER = "_bmad/custom/bmad-build-auto.toml", "_bmad/custom/bmad-build-auto.user.toml"


@pytest.mark.parametrize(
    ("base", "over", "merged"),
    [
        ({"a": {"x": 1, "y": 2}}, {"a": {"y": 3}}, {"a": {"x": 1, "y": 3}}),
        ({"a": [1]}, {"a": "text"}, {"a": "text"}),
        (["a"], ["a", "b"], ["a", "a", "b"]),
        (
            [{"id": "a", "x": 1}, {"id": "b"}],
            [{"id": "c"}, {"id": "a"}],
            [{"id": "a"}, {"id": "b"}, {"id": "c"}],
        ),
        ([{"code": "A", "id": "1"}], [{"code": "A", "id": "2"}], [{"code": "A", "id": "2"}]),
        ([{"id": "a"}], [{"id": "a"}, {}], [{"id": "a"}, {"id": "a"}, {}]),
    ],
)
def test_the_merge_rules(base, over, merged):
    assert merge(base, over) == merged


def test_later_layers_win(folder):
    team = '\ufeff[workflow]\r\nroute = "full"\r\nreview = "none"\r\npersistent_facts = ["团队"]\r\n'
    user = (
        '[workflow]\nreview = "quick"\n[[workflow.thorough_lenses]]\nid = "blind-hunter"\ninstruction = ""\n'
    )
    folder.write({TEAM: team, USER: user})
    options = BuildOptions(overrides=["workflow.route=oneshot", 'persistent_facts=["mine"]'])
    workflow = load_workflow(folder.root, BuildConfig(review="thorough"), options)
    assert (workflow.route, workflow.review, workflow.persistent_facts) == (
        "oneshot",
        "quick",
        ["团队", "mine"],
    )
    assert [bool(lens.instruction) for lens in workflow.thorough_lenses] == [False, True, True, True]


@pytest.mark.parametrize(
    ("files", "planning", "implementation"),
    [
        ({}, "_bmad-output/planning-artifacts", ".boss/_builds"),
        ({"config.toml": ""}, "_bmad-output/planning-artifacts", "_bmad-output/implementation-artifacts"),
        (
            {
                "config.toml": '[modules.bmm]\nplanning_artifacts = "{project-root}/{output_folder}/plans"',
                "custom/config.toml": '[core]\noutput_folder = "{project-root}/out"',
            },
            "out/plans",
            "out/implementation-artifacts",
        ),
        (
            {
                "config.toml": '[other]\nimplementation_artifacts = "a"\nplanning_artifacts = "a"',
                "config.user.toml": '[other]\nimplementation_artifacts = "b"\nplanning_artifacts = "b"',
                "custom/config.user.toml": '[other]\nimplementation_artifacts = "c"',
            },
            "b",
            "c",
        ),
    ],
)
def test_where_artifacts_go(folder, files, planning, implementation):
    folder.write({f"_bmad/{name}": text for name, text in files.items()})
    assert load_folders(folder.root, folder.root) == Folders(planning, implementation)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[workflow", "bmad-build-auto.toml"),
        ('[[workflow.quick_lenses]]\nid = ""', "must be text"),
        ("[workflow]\npersistent_facts = 1", "workflow.persistent_facts"),
        ("workflow = 1", "not a table"),
    ],
)
def test_a_broken_layer_is_named(folder, text, cause):
    folder.write({TEAM: text})
    with pytest.raises(SetupError, match=cause):
        load_workflow(folder.root, BuildConfig(), BuildOptions())


def test_overrides_under_the_skills_earlier_name_count_until_there_are_new_ones(folder):
    def facts():
        return load_workflow(folder.root, BuildConfig(), BuildOptions()).persistent_facts

    folder.write({"_bmad/custom/bmad-dev-auto.toml": 'workflow.persistent_facts = ["old"]'})
    assert facts() == ["old"]
    folder.write({TEAM: 'workflow.persistent_facts = ["new"]'})
    assert facts() == ["new"]


def test_a_folder_with_an_unknown_placeholder_is_refused(folder):
    folder.write({"_bmad/config.toml": '[core]\noutput_folder = "{project_name}/out"'})
    with pytest.raises(SetupError, match=r"has \{project_name\} in"):
        load_folders(folder.root, folder.root)


def test_a_misspelt_setting_is_reported(builds):
    builds.project.commit({TEAM: 'review = "none"\n[workflow]\nOn_Complete = "Tell the team"'})
    builds.run(INTENT, "--halt-after-planning")
    assert [text.split("`")[1] for text in builds.warnings()] == ["review", "workflow.On_Complete"]


def test_a_fact_can_be_a_file_among_the_artifacts(builds):
    config = "[core]\noutput_folder = '{project-root}\\out'"
    builds.project.commit({"_bmad/config.toml": config, "out/planning-artifacts/a.md": "No globals"})
    builds.run(
        INTENT, "--halt-after-planning", "--set", 'persistent_facts=["file:{planning_artifacts}/*.md"]'
    )
    assert "No globals" in builds.prompt("plan")


def test_a_projects_customs_reach_the_agents(builds):
    custom = """[workflow]
    activation_steps_prepend = ["Load the glossary"]
    activation_steps_append = ["Check the VPN"]
    persistent_facts = ["Tabs, not spaces", "file:{project-root}/docs/**/*.md"]
    implementation_handoff = "Work test-first from {spec_file}"
    on_complete = "Update the board"
    review = "quick"
    [[workflow.quick_lenses]]
    id = "安全"
    instruction = "Audit {diff_file} for {these} things"
    when = "the change handles input"
    """
    builds.project.commit({TEAM: custom, "docs/a/rules.md": "No globals"})
    rules = [
        {"id": "activation-*", "answer": {"notes": "A guest is a visitor"}},
        {"id": "on-complete", "write": {"board.txt": "done"}, "answer": {"notes": ""}},
    ]
    builds.done(INTENT, rules=rules)
    assert builds.script.ids[:4] == ["activation-prepend", "activation-append", "plan", "implement"]
    for task in ("plan", "implement"):
        assert all(fact in builds.prompt(task) for fact in ("Tabs, not", "No globals", "A guest is"))
    assert f"Work test-first from {BMAD_SPEC}" in builds.prompt("implement")
    audit = next(call["prompt"] for call in builds.script.calls if "Audit" in call["prompt"])
    assert all(text in audit for text in ("change.diff for {these} things", "the change handles input"))
    assert builds.project.git("show", "HEAD:board.txt") == "done"


def test_on_complete_runs_after_a_halt_and_cannot_change_the_result(builds):
    rules = [{"id": "*", "answer": {"blocked": "No."}}]
    builds.blocked("unclear intent", INTENT, "--set", "on_complete=Tell the team", rules=rules)
    assert "blocked` (unclear intent)" in builds.prompt("on-complete")


@pytest.mark.parametrize("route", ["auto", "full"])
def test_route_selection_replaces_the_planners_rule_unless_the_route_is_pinned(builds, route):
    builds.project.commit({TEAM: f'[workflow]\nroute = "{route}"\nroute_selection = "Schemas take full."'})
    builds.run(INTENT, "--halt-after-planning")
    assert ("Schemas take full." in builds.prompt("plan")) is (route == "auto")
    assert "about 100 lines" not in builds.prompt("plan")


@pytest.mark.parametrize("skill_root", ["_bmad/custom", ".claude/skills/bmad-build-auto"])
def test_a_custom_lens_has_its_placeholders_filled(builds, tmp_path, skill_root):
    instruction = "Asked: {verbatim_intent}. Rules: {skill-root}/rules.md. Claims: <{claims_file}>"
    lens = f'[[workflow.quick_lenses]]\nid = "mine"\ninstruction = "{instruction}"'
    builds.project.commit({TEAM: lens, f"{skill_root}/rules.md": "No globals"})
    copies = {"id": "review/mine", "run": f"cp -r .boss {tmp_path}", "answer": {"findings": []}}
    builds.done("greet {spec_file} by name", "--review", "quick", rules=[copies])
    prompt = builds.prompt("review/mine")
    assert f"Asked: greet {{spec_file}} by name. Rules: {skill_root}/rules.md." in prompt
    claims_file = prompt.split("Claims: <")[1].split(">")[0]
    assert "Made the change." in (tmp_path / claims_file).read_text()


@pytest.mark.parametrize(("review", "calls"), [("none", 2), ("auto", 4), ("quick", 5), ("thorough", 8)])
def test_the_expected_calls_follow_the_review(folder, review, calls):
    assert load_workflow(folder.root, BuildConfig(review=review), BuildOptions()).expected_calls == calls
