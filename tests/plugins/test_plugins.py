import json
import shutil
from pathlib import Path

import jsonschema
import pytest

from boss.plugins.manifest import json_schema
from tests.support.build_rules import story_rules
from tests.support.pipeline_rules import FEATURE, FOLDER, GREETING, PROOFS, run_pipeline

CHECKOUT = Path(__file__).parents[2]
EXAMPLES = CHECKOUT / "examples" / "plugins"
STAGE_HOOKS = ("pre-stage", "post-stage", "pre-gate", "gate", "post-gate")


def plugin(name, scripts, folder=".boss/plugins", **keys):
    manifest = {
        "name": name,
        "version": "1.0.0",
        "type": "gate",
        "hooks": {h: f"{h}.sh" for h in scripts},
    } | keys
    files = {f"{hook}.sh": text for hook, text in scripts.items()} | {"plugin.json": json.dumps(manifest)}
    return {f"{folder}/{name}/{file}": text for file, text in files.items()}


def test_the_published_schema_is_current_and_fits_the_examples():
    published = json.loads((CHECKOUT / "docs" / "plugin-schema.json").read_text())
    assert published == json_schema()
    manifests = [json.loads(path.read_text()) for path in EXAMPLES.glob("*/plugin.json")]
    assert {each["type"] for each in manifests} == {"gate", "agent", "pipeline-pack", "reporter"}
    for manifest in manifests:
        jsonschema.validate(manifest, published)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(manifests[0] | {"name": "Not A Name"}, published)


def test_hooks_honour_stages_enabled_config_and_dependencies(project):
    says = {"gate": "", "pre-stage": 'echo "$(basename "$(dirname "$0")") $# $1 [$2] $BOSS_PLUGIN_CONFIG"'}
    project.write(
        plugin("a", says, dependencies=["b"], config={"n": 1})
        | plugin("b", says, folder="harness/plugins", stages=[3])
        | plugin("off", says, enabled=False)
    )

    def fired(*stage):
        return project.boss("plugin", "run-hook", "pre-stage", "notes", *stage).stdout.splitlines()

    assert fired("3") == ["b 2 notes [3] {}", 'a 2 notes [3] {"n": 1}']
    assert fired("1") == ['a 2 notes [1] {"n": 1}']
    assert fired() == ["b 2 notes [] {}", 'a 2 notes [] {"n": 1}']
    listed = project.boss("plugin", "list", "--type", "gate", "--json").json["plugins"]
    assert {row["name"] for row in listed} == {"a", "b", "security-audit"}


def test_a_hook_that_no_plugin_has_is_not_taken_for_one_that_ran(project):
    result = project.boss("plugin", "run-hook", "post-gate", "notes", "3")
    assert (result.code, result.stderr) == (0, "No enabled plugin has a post-gate script for stage 3.\n")


def test_a_hook_past_its_deadline_only_warns(project):
    project.write(plugin("slow", {"gate": "", "pre-stage": "sleep 600"}, timeoutSeconds=0.2))
    result = project.boss("plugin", "run-hook", "pre-stage", "notes")
    assert (result.code, result.stderr) == (0, "The pre-stage hook of slow passed its deadline of 0.2 s.\n")


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({".boss/plugins/x/plugin.json": '{\n"name": "x"\n"type": "gate"}'}, "line 3, column 1"),
        ({".boss/plugins/x/gate.sh": "exit 1"}, "gate.sh there would never run"),
        (plugin("x", {"gate": "set -e\r\nexit 0\r\n"}), "gate.sh has Windows line ends"),
        (plugin("x", {"gate": ""}, enable=False), "Did you mean `enabled`?"),
        (plugin("x", {"gate": ""}, timeout_seconds=5), "Did you mean `timeoutSeconds`?"),
        (plugin("x", {}), "needs `hooks.gate`"),
        (plugin("x", {"gate": ""}, version="1"), "$.version"),
        (plugin("x", {"gate": ""}, dependencies=["y"]), "y, which is not installed"),
        (plugin("x", {"gate": ""}, dependencies=["x"]), "cycle"),
        (plugin("x", {}, hooks={"gate": "../../../README.md"}), "not a file inside"),
    ],
)
def test_validate_names_the_fault(project, files, reason):
    project.write(files)
    result = project.boss("plugin", "validate")
    assert result.code == 1
    assert reason in result.stdout


def test_register_records_the_plugins(project):
    files = plugin("x", {"gate": ""}, homepage="", devDependencies=[], artifacts=[])
    manifest = ".boss/plugins/x/plugin.json"
    project.write(files | {manifest: f"\ufeff{files[manifest]}\r\n"})
    project.boss("init", "notes")
    assert project.boss("plugin", "register", "notes").code == 0
    recorded = json.loads(project.read(".boss/notes/.meta/execution.json"))["plugins"]
    assert {"name": "x", "version": "1.0.0", "type": "gate"} in recorded


@pytest.mark.parametrize(
    ("script", "statuses"),
    [
        ("""echo noise >&2; echo '[{"name": "a", "passed": true, "detail": ""}]'""", ["passed"]),
        (
            """echo '[{"name": "a", "passed": true}, {"name": "b", "passed": false}]'; exit 1""",
            ["passed", "failed"],
        ),
        ("""echo '[{"name": "a", "passed": true}]'; exit 1""", ["failed"]),
        ("""echo '[{"name": "a", "passed": false}]'""", ["skipped"]),
        ("echo plain words; exit 2", ["failed"]),
        ("no-such-program", ["unavailable"]),
    ],
)
def test_a_gate_scripts_exit_code_decides(project, script, statuses):
    project.commit(plugin("mine", {"gate": script}, folder="harness/plugins", hooks={}))
    result = project.boss("gate", "mine", "--json")
    assert [check["status"] for check in result.json["gates"][0]["checks"]] == statuses
    assert result.code == int(bool({"failed", "unavailable"} & set(statuses)))


@pytest.mark.slow
def test_the_four_examples_work_in_a_run_and_hooks_fire_in_order(project, script, tmp_path):
    shutil.copytree(EXAMPLES, project.root / ".boss" / "plugins")
    log = tmp_path / "hooks.log"
    project.write(plugin("spy", {h: f'echo "{h} $*" >> {log}' for h in (*STAGE_HOOKS, "report")}, stages=[3]))
    with_todo = GREETING | {"greeting.py": "# TODO\n" + GREETING["greeting.py"]}
    rules = [
        {"id": "*/threat-model", "answer": {"document": "## Summary\n\nEscape every name."}},
        *story_rules("story-1/", with_todo, proofs={"AC-1.1": PROOFS["AC-1.1"]}),
        *story_rules("story-repair-1/", GREETING),
    ]
    result = run_pipeline(project, script, "--pack", "small-service", rules=rules)

    assert result.code == 0, result.output
    prompts = {call["id"]: call["prompt"] for call in script.calls}
    assert "Escape every name." in prompts["story-1/plan"]
    assert "greeting.py:1:# TODO" in prompts["story-repair-1/plan"]
    assert {call["role"] for call in script.calls} == {
        "pm",
        "architect",
        "threat-model",
        "backend",
        "reviewer",
    }
    assert project.git("show", f"HEAD:{FOLDER}/result.txt") == "completed with 3 tests"
    one_round = [f"{hook} {FEATURE}" + ("" if hook == "gate" else " 3") for hook in STAGE_HOOKS]
    assert log.read_text().splitlines() == [*one_round, *one_round, f"report {FEATURE} "]


@pytest.mark.slow
def test_later_roles_get_the_summary_of_a_plugins_artifact(project, script):
    rules = []
    for n in (1, 2, 3, 4):
        role = plugin(f"extra{n}", {}, type="agent", prompt="role.md", artifact=f"extra{n}.md", stages=[n])
        project.write(role | {f".boss/plugins/extra{n}/role.md": "Take notes."})
        rules.append({"id": f"*/extra{n}", "answer": {"document": f"## Summary\n\nNoted in stage {n}."}})
    result = run_pipeline(project, script, rules=rules)

    assert result.code == 0, result.output
    told = {
        call["id"].split("/")[-1]: [n for n in (1, 2, 3, 4) if f"Noted in stage {n}." in call["prompt"]]
        for call in script.calls
    }
    assert told["tech-review"] == told["tasks"] == [1]
    assert told["plan"] == told["implement"] == [1, 2]
    assert told["qa-report"] == told["deploy-report"] == [1, 2, 3]
    assert [told[f"extra{n}"] for n in (1, 2, 3, 4)] == [[], [1], [1, 2], [1, 2, 3]]


@pytest.mark.slow
def test_a_pack_without_a_release_still_runs_the_gate_that_it_lists(project, script):
    pack = {"stages": [1, 2], "gates": ["mine"]}
    project.write(
        plugin("mine", {"gate": "echo the plan is too big; exit 1"}, stages=[2])
        | plugin("plan-only", {}, type="pipeline-pack", config=pack)
    )
    result = run_pipeline(project, script, "--pack", "plan-only")
    assert result.code == 1, result.output
    assert "the plan is too big" in result.output


def test_moving_a_stage_by_hand_fires_its_hooks(project):
    project.write(plugin("a", {"gate": "", "pre-stage": 'echo "before $1 $2"', "post-stage": "exit 7"}))
    project.boss("init", "notes")

    def update(*args):
        result = project.boss("stage", "update", "notes", "1", *args)
        return result.code, result.stderr

    assert update("running") == (0, "before notes 1\n")
    assert update("running", "--artifact", "prd.md") == (0, "")
    assert update("completed") == (0, "The post-stage hook of a exited with 7.\n")
