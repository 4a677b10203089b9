"""A repository's hooks and conventions hold, and do not stop honest work."""

import asyncio
import subprocess

import pytest

from boss.config.git import GitConfig
from boss.gates.solo_retry import run_or_retry_alone
from boss.runs.conventions import Conventions, ticket_in
from boss.system.git import Git
from tests.support.build_rules import story_rules, work_answer
from tests.support.builds import GREET, INTENT, SPEC
from tests.support.epics import Epics, story
from tests.support.projects import Project

QUICKLY = ("--review", "none")
ON_MAIN = '[ "$(git branch --show-current)" != main ]'


@pytest.fixture
def team(project, script, monkeypatch):
    monkeypatch.chdir(project.root)
    return Epics(project, script)


def refused(team, result):
    assert (result.code, team.script.calls, team.worktrees()) == (2, [], []), result.output
    assert len(team.project.git("branch").splitlines()) == 1
    return f"{result.json['reason']} {result.json['fix']}"


def test_a_hook_that_formats_and_stages_again_leaves_a_clean_tree_and_a_true_receipt(team):
    tidy = "perl -pi -e 's/ +$//' $name; git add $name"
    team.hook("pre-commit", f"for name in $(git diff --cached --name-only); do {tidy}; done")
    team.done(INTENT, *QUICKLY, files={"note.txt": "spaces   \n"})
    assert (team.project.read("note.txt"), team.boss("verify").code) == ("spaces\n", 0)
    team.project.write({"mine.md": "spaces   \n"})
    asyncio.run(Git(team.project.root).commit("Mine", ["mine.md"]))
    assert team.project.is_clean()


def test_a_hooks_complaint_goes_to_the_implementer_who_cannot_take_the_hook_out(team):
    hook = "#!/bin/sh\n! git grep --cached -q TODO -- '*.py' || { echo 'no TODO, please'; exit 1; }\n"
    team.project.write({".githooks/pre-commit": hook})
    (team.project.root / ".githooks/pre-commit").chmod(0o755)
    team.project.commit({})
    team.project.git("config", "core.hooksPath", ".githooks")
    fix = {"id": "hook-1/*", "write": GREET | {".githooks/pre-commit": ""}, "answer": work_answer(GREET)}
    team.done(INTENT, *QUICKLY, files={"greet.py": "# TODO\n"}, rules=[fix])
    assert "no TODO, please" in team.prompt("fix-commit")
    assert (team.project.read("greet.py"), team.project.read(".githooks/pre-commit")) == (
        GREET["greet.py"],
        hook,
    )


@pytest.mark.parametrize(
    "fault", ["git config commit.gpgsign true; git config gpg.program false", "mv $TOOL $TOOL-"]
)
def test_a_fault_of_the_set_up_pauses_and_resume_tries_again(team, tmp_path, monkeypatch, fault):
    monkeypatch.setenv("TOOL", str(tool := tmp_path / "linter"))
    tool.symlink_to("/usr/bin/true")
    team.hook("pre-commit", str(tool))
    paused = team.run(INTENT, *QUICKLY, run=fault.replace("$TOOL", str(tool)))
    assert (paused.code, "git cannot commit" in paused.json["reason"]) == (4, True), paused.output
    team.project.git("config", "commit.gpgsign", "false")
    team.hook("pre-commit", "true")
    assert (team.boss("resume").code, team.script.ids) == (0, ["plan", "implement"])


def test_message_and_branch_rules_are_tried_first_and_templates_meet_them(team):
    project = team.project
    team.prepare(story("1"))
    project.git("branch", "--move", "feature/SHOP-7-parts")
    team.hook("pre-commit", "git symbolic-ref HEAD | grep -q heads/feature/ || ! echo Wrong branch")
    team.hook(
        "commit-msg", "head -1 \"$1\" | grep -Eq '^\\[SHOP-[0-9]+] ' || { echo 'Name a ticket'; exit 1; }"
    )
    team.hook("post-commit", f"echo made >> {project.root}/.git/made")
    assert "branch = " in refused(team, team.epic())
    project.write({".boss/config.toml": (config := '[git]\nbranch = "feature/{ticket}-{name}"\n')})
    assert "Name a ticket" in refused(team, team.epic())
    assert not (project.root / ".git/made").exists()
    project.write({".boss/config.toml": config + 'subject = "[{ticket}] {summary}"\n'})
    assert team.epic().code == 0
    assert project.git("log", "-2", "--topo-order", "--format=%s").splitlines() == [
        "[SHOP-7] Merge story 1 into feature/SHOP-7-parts",
        "[SHOP-7] Part 1",
    ]
    assert (project.git("branch"), project.git("diff", "--name-only")) == (
        "* feature/SHOP-7-parts",
        ".boss/config.toml",
    )


def test_subjects_follow_the_history_and_then_whatever_the_hook_takes(team):
    project, conventions = team.project, Conventions(GitConfig())

    def subject(message, **options):
        project.write({"note.txt": message})
        asyncio.run(conventions.commit(Git(project.root), message, ["."], **options))
        return project.git("log", "-1", "--format=%s")

    for number in range(4):
        project.commit({}, f"Add part {number}")
    assert subject("docs(shop): add the plan") == "Add the plan"
    team.hook("commit-msg", "grep -Eq '^(feat|chore): [a-z]' \"$1\"")
    assert subject("feat: Greet", proposed="Greeted!") == "feat: greet"
    assert subject("Merge story 1 into main") == "chore: merge story 1 into main"
    assert (ticket_in("main", "Read UTF-8"), ticket_in("main", "[SHOP-7] Read")) == ("", "SHOP-7")


def test_a_branch_that_a_hook_guards_is_never_moved(team):
    project = team.project
    team.prepare(story("1"))
    head = project.git("rev-parse", "HEAD")
    project.write({"epic/SPEC.md": "# Parts\n\nMy edit.\n"})
    team.hook("pre-commit", ON_MAIN)
    result = team.epic()
    assert (result.code, result.json["branch"]) == (0, "boss/epic"), result.output
    assert "forbids commits on main" in result.json["reason"]
    assert (project.git("rev-parse", "HEAD"), team.worktrees()) == (head, [])
    assert (
        project.git("show", "boss/epic:part_1.txt"),
        project.git("diff", "boss/epic", "epic/SPEC.md"),
    ) == ("1", "")


@pytest.mark.parametrize(("guard", "branch"), [("true", "main"), (ON_MAIN, "boss/greet-people-by-name")])
def test_a_build_may_mend_what_the_hook_refuses_at_first(team, guard, branch):
    team.prepare(story("1"))
    team.hook("pre-commit", f"test -e greet.py && {guard}")
    assert "even an empty one" in refused(team, team.epic())
    assert team.run(INTENT, *QUICKLY).code == 0
    assert team.project.git("log", "--all", "--format=%D", "-1", "--", "greet.py").endswith(branch)


def test_an_activation_step_that_makes_a_branch_is_honoured(team):
    head = team.project.git("rev-parse", "HEAD")
    step = {"id": "activation-prepend", "run": "git checkout -qb story/7", "answer": {"notes": ""}}
    result = team.run(INTENT, *QUICKLY, "--set", 'activation_steps_prepend=["Make a branch"]', rules=[step])
    assert (result.code, result.json["branch"], team.warnings()) == (0, "story/7", []), result.output
    assert (team.project.git("rev-parse", "HEAD"), team.project.is_clean()) == (head, True)
    assert team.project.git("show", "story/7:greet.py")


def test_hooks_that_live_in_another_project_of_a_monorepo_run(project, script, monkeypatch):
    project.commit({"api/.boss/config.toml": "", "web/package.json": "{}", ".gitignore": "node_modules/\n"})
    hook = '#!/bin/sh\ncat web/node_modules/word >> "$1"\n'
    project.write(
        {"web/.husky/_/.gitignore": "*", "web/.husky/_/commit-msg": hook, "web/node_modules/word": "Hooked"}
    )
    (project.root / "web/.husky/_/commit-msg").chmod(0o755)
    project.git("config", "core.hooksPath", "web/.husky/_")
    monkeypatch.chdir(project.root / "api")
    Epics(Project(project.root / "api"), script).done(INTENT, *QUICKLY)
    assert "Hooked" in project.git("log", "-1")


@pytest.mark.slow
def test_git_crypts_key_reaches_worktrees_and_a_filter_that_fails_is_refused(team):
    project = team.project
    subprocess.run(["git-crypt", "init"], check=True, capture_output=True)
    project.commit({".gitattributes": "private.ini filter=git-crypt\n", "private.ini": "colour = green\n"})
    team.done(INTENT, *QUICKLY, commands=["grep green private.ini"])
    assert (team.boss("verify", SPEC).code, project.is_clean()) == (0, True)
    project.git("config", "filter.git-crypt.smudge", "false")
    calls, result = team.script.ids, team.run("another change")
    assert (result.code, "filter" in result.json["fix"], team.script.ids, team.worktrees()) == (
        2,
        True,
        calls,
        [],
    )


def test_a_project_gets_bmads_folder_only_if_it_has_one(team):
    team.project.write({".boss/config.toml": "[build]\nreview = 'none'\n"})
    assert team.done(INTENT).path == team.project.root / SPEC
    assert team.project.git("status", "--porcelain") == "?? .boss/config.toml"
    (team.project.root / "_bmad-output").mkdir()
    assert "_bmad-output" in team.done("another change", files={"other.txt": ""}).path.parts


def test_a_run_that_fails_beside_another_is_repeated_alone(tmp_path):
    holders, runs = [], []

    async def main():
        both_began = asyncio.Barrier(2)

        async def hold_the_port():
            holders.append(None)
            runs.append(is_alone := len(holders) == 1)
            if len(runs) <= 2:
                await both_began.wait()
            await asyncio.sleep(0)
            holders.pop()
            return is_alone

        together = await asyncio.gather(
            *(run_or_retry_alone(tmp_path, hold_the_port, lambda ok: not ok) for _ in "ab")
        )
        await run_or_retry_alone(tmp_path, hold_the_port, lambda _: True)
        return together

    assert (asyncio.run(main()), runs) == ([True, True], [True, False, True, True])


@pytest.mark.slow
def test_stories_whose_checks_want_the_same_database_all_land(team, tmp_path):
    team.prepare(story("1"), story("2"), config=f"[gates]\nwritable = ['{tmp_path}']\n")
    met = f"touch {tmp_path}/in-$$; until [ $(ls {tmp_path}/in-* | wc -l) -gt 1 ]; do sleep 0.05; done"
    command = (
        f"mkdir {tmp_path}/db; held=$?; {met.replace('$$', '$PORT')}; [ $held = 0 ] && rmdir {tmp_path}/db"
    )
    rules = [rule for n in "12" for rule in story_rules(f"*story-{n}/*", {f"{n}.txt": n}, commands=[command])]
    result = team.epic("--jobs", "2", rules=rules)
    assert (result.code, [name for name in team.script.ids if "fix" in name]) == (0, []), result.output
