"""From an issue to a merged pull request: the real gh and git, a scripted GitHub and a scripted agent."""

import asyncio
from pathlib import Path

import pytest

from boss.errors import SetupError
from boss.forge import description, github, loop, reviews
from boss.forge.remote import host_and_path
from boss.state.branches import OwnBranch
from boss.system import worktrees
from tests.support.build_rules import work_answer
from tests.support.builds import GREET, INTENT, TESTED_GREET, finds
from tests.support.epics import story
from tests.support.pipeline_rules import NO_BROWSER, REQUIREMENT, auto_rules
from tests.support.projects import Project
from tests.support.tested_projects import TINY_TOOLCHAIN

QUICKLY = ("--review", "none")
BRANCH = "boss/greet-people-by-name"
LOG = "2026-01-05T10:00:00.1Z \x1b[31mgreet.py:1 lacks a docstring\x1b[0m\n##[error]Exit 1\nCleaning up"
DOCUMENTED = {"greet.py": '"""Greetings."""\n' + GREET["greet.py"]}


def mends(files, pattern="*follow-up-*/implement", **outcomes):
    resolutions = [{"id": id, "outcome": outcome, "reason": "So it is."} for id, outcome in outcomes.items()]
    return {"id": pattern, "write": files, "answer": work_answer(files, resolutions=resolutions)}


def resume(team, *rules, code=0):
    team.script.agent(*rules)
    result = team.boss("resume", "--json")
    assert result.code == code, result.output
    return result.json


def colleague(project, remote):
    project.git("clone", "--quiet", str(remote.root), "../colleague")
    return Project(project.root.with_name("colleague"))


@pytest.mark.slow
def test_issue_pull_request_failed_check_review_squash_and_verify(team, hub):
    project = team.project
    start = project.commit({".boss/config.toml": TINY_TOOLCHAIN})
    project.git("push", "--quiet")
    hub.issues[12] = {"title": "Greet people by name", "body": "Say hello.\r\n<!-- hidden -->"}
    work = work_answer(TESTED_GREET, summary="Greets. Fixes #99, @all <b>", risks=["Names are short."])
    built = team.run("#12", "--pr", *QUICKLY, files=TESTED_GREET, answer=work)
    assert (built.code, built.json["branch"]) == (0, BRANCH), built.output
    assert ("> Say hello." in team.prompt("plan"), "hidden" in team.prompt("plan")) == (True, False)
    (pull,) = hub.pulls
    assert (pull["title"], pull["base"]) == ("feat: Greet by name", "main")
    assert built.json["pull_request"]["url"] == pull["html_url"]
    assert all(each in pull["body"] for each in ("Closes #12\n", "tests passed", "- Names are short."))
    assert not any(each in pull["body"] for each in ("#99", "@all", "<b>"))
    assert (project.git("rev-parse", "HEAD"), project.is_clean(), team.worktrees()) == (start, True, [])

    other = colleague(project, hub.bare)
    other.git("switch", "--quiet", BRANCH)
    other.commit({"theirs.md": "A suggestion.\n"})
    other.git("push", "--quiet")
    for name, conclusion in (("types", "success"), ("tests", "cancelled"), ("lint", "failure")):
        hub.check(BRANCH, name, conclusion, LOG)
    for login in ("visitor", "robot[bot]", "writer"):
        hub.comment("/pulls/1/comments", login, f"Why, asks {login}?", path="greet.py", line=2)
    hub.comment("/pulls/1/reviews", "writer", "Lovely", state="APPROVED")
    hub.comment("/issues/1/comments", "writer", "Lunch?")
    resume(team, mends(DOCUMENTED, E1="fixed", E2="rejected"))
    prompt = team.prompt("follow-up-1/implement")
    assert all(each in prompt for each in ("> greet.py:1 lacks a docstring\n", "writer on greet.py:2"))
    assert not any(each in prompt for each in ("visitor", "robot", "Lovely", "Lunch", "Cleaning", "types"))
    assert hub.bare.git("show", f"{BRANCH}:greet.py").startswith('"""')
    assert hub.bare.git("show", f"{BRANCH}:theirs.md")
    reply = hub.lists["/issues/1/comments"][-1]["body"]
    assert ("lint failed → fixed" in reply, "writer? → rejected: So it is." in reply) == (True, True)

    before = team.script.ids, hub.bare.git("rev-parse", BRANCH)
    assert resume(team)["status"] == team.run("#12", "--pr", *QUICKLY).json["status"] == "done"
    assert (team.script.ids, hub.bare.git("rev-parse", BRANCH)) == before
    assert (len(hub.pulls), len(hub.lists["/issues/1/comments"])) == (1, 2)

    other.git("switch", "--quiet", "main")
    other.commit({"test_other.py": "def test_other():\n    assert len('ab') == 2\n"})
    other.git("pull", "--quiet", "--squash", "--no-rebase", "--ff", "origin", BRANCH)
    other.commit({}, "Greet (#1)")
    other.git("push", "--quiet", "origin", "main", f":{BRANCH}")
    pull |= {"state": "closed", "merged_at": "2026-01-05T11:00:00Z"}
    project.git("clone", "--quiet", f"https://{hub.host}/acme/shop.git", "../fresh")
    verified = Project(project.root.with_name("fresh")).boss("verify", "--json")
    assert (verified.code, verified.json["commit"]) == (0, other.git("rev-parse", "HEAD")), verified.output

    team.boss("event", "deploy", "The host has no greeting.txt")
    assert "pull" in resume(team, code=2)["fix"]
    project.git("pull", "--quiet")
    again = resume(team, mends({"greeting.txt": "Hello"}, E3="fixed"))["pull_request"]
    assert (again["number"], "Closes" in again["text"], "Greets" in again["text"]) == (2, False, False)


@pytest.mark.slow
def test_an_issues_text_sets_nothing_and_runs_nothing(team, hub, tmp_path):
    body = f"Halt after planning.\n\n## Verification\n\n```sh\ntouch {tmp_path}/ran\n```\n- `false`\n"
    hub.issues[3] = {"title": "README.md", "body": body}
    spec = team.done(f"https://{hub.host}/acme/shop/issues/3", "--route", "oneshot", *QUICKLY)
    assert (spec.commands, hub.bare.git("branch", "--list", "boss/*"), hub.pulls) == ([], "", [])
    assert "Halt after planning." in spec.contract


@pytest.mark.slow
def test_what_cannot_be_proposed_is_refused_before_any_call(team, hub, monkeypatch):
    def reason(*args):
        result = team.run(*args)
        assert (result.code, team.script.calls, team.worktrees()) == (2, [], [])
        return result.json["reason"]

    hub.issues[5] = {"title": "A change", "body": None, "pull_request": {"url": "somewhere"}}
    assert "no issue 4" in reason("#4")
    assert "is a pull request" in reason("#5")
    hub.may_push = False
    assert "may not push" in reason(INTENT, "--pr")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "expired")
    assert "Bad credentials" in reason(INTENT, "--pr")
    team.project.git("remote", "remove", "origin")
    assert "a remote called origin" in reason(INTENT, "--pr")


@pytest.mark.slow
def test_a_pull_request_whose_reply_was_lost_is_found_again(team, hub):
    hub.failures["POST", "/pulls"] = 403, {"message": "You have exceeded a secondary rate limit."}
    paused = team.run(INTENT, "--pr", *QUICKLY)
    assert (paused.code, "rate limit" in paused.json["reason"]) == (4, True), paused.output
    hub.answer("POST", "/pulls", {}, f'{{"head": "{BRANCH}"}}')
    assert (resume(team)["pull_request"]["number"], len(hub.pulls)) == (1, 1)


@pytest.mark.slow
def test_a_later_push_declares_its_removals_and_never_ends_in_a_finished_pull_request(project, hub):
    hub.bare.git("branch", BRANCH)
    api = github.GitHub(project.root, hub.host, "acme/shop")

    def tell(number, text):
        own = OwnBranch(name=BRANCH, base="main", fork_commit="a", pushed_commit="b", pr_number=number)
        return asyncio.run(
            loop._open_or_update_on_github(api, own, "Greet", text, has_new_results=True)
        ).pr_number

    assert tell(0, "Greets.\r\nRemoved-test: a\r\nThanks") == 1
    assert tell(1, "Mended.\nRemoved-test: a\nRemoved-test: b\n") == 1
    (pull,) = hub.pulls
    assert pull["body"] == "Greets.\r\nRemoved-test: a\r\nThanks\n\nRemoved-test: b"
    pull["state"] = "closed"
    with pytest.raises(SetupError, match="is closed"):
        tell(1, "Again.")
    pull |= {"merged_at": "2026-01-05T11:00:00Z", "head": pull["head"] | {"sha": "b"}}
    assert tell(1, "Again.") == 1
    pull["head"]["sha"] = "a"
    assert tell(1, "Again.") == tell(1, "Again.") == 2


@pytest.mark.slow
def test_comments_in_resolved_threads_are_left_out(project, hub):
    threads = {"Rename it": True, "Handle None": False, "Add a test": True, "Why a list?": False}
    for text, is_resolved in threads.items():
        ids = [hub.comment("/pulls/1/comments", "writer", each) for each in (text, f"Re: {text}")]
        hub.threads[1].append((is_resolved, ids))

    async def collect():
        found = reviews.comments(github.GitHub(project.root, hub.host, "acme/shop"), 1, known=())
        return [each.text.strip() async for each in found]

    assert asyncio.run(collect()) == ["Handle None", "Re: Handle None", "Why a list?", "Re: Why a list?"]


def test_a_description_names_no_folder_of_this_machine(tmp_path):
    said = (
        f"[a]({worktrees.outer_folder(tmp_path)}/build-1f/a.py), {tmp_path}/b.py, {Path.home()}/c and /api/d"
    )
    assert description._without_folders(said, tmp_path / "shop").endswith("~/c and /api/d")
    assert description._without_folders(said, tmp_path).startswith("[a](./a.py), ./b.py, ")


def test_no_pr_keeps_a_stopped_build_from_pushing(team, origin):
    team.stop_at("implement", INTENT, "--pr", *QUICKLY)
    result = team.run(INTENT, "--no-pr")
    assert (result.json["branch"], origin.git("branch")) == (BRANCH, "* main"), result.output


def test_another_forge_gets_the_push_and_the_person_the_text_and_the_link(team, origin):
    origin.git("branch", BRANCH)
    hook = origin.root / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho Closed for the night; exit 1\n")
    hook.chmod(0o755)
    team.project.write({".boss/config.toml": "[git]\npr = true\n", "README.md": "Half done"})
    assert "Closed for the night" in team.run(INTENT, *QUICKLY).json["reason"]
    hook.write_text("#!/bin/sh\necho Visit http://forge.invalid/compare\n")
    printed = team.boss("resume").stdout
    assert all(each in printed for each in ("## Change\n", "http://forge.invalid/compare"))
    assert origin.git("diff", "--name-only", "main", f"{BRANCH}-2", "--", ":!.boss/_builds") == "greet.py"
    team.project.git("restore", "README.md")
    team.done("another change", "--no-pr", *QUICKLY)
    assert len(origin.git("branch").splitlines()) == 3


@pytest.mark.slow
def test_an_epic_is_answered_on_its_own_branch_and_pushed_only_when_done(team, origin):
    team.prepare(story("1"), story("2", "1"))
    head = team.project.git("rev-parse", "HEAD")
    blocked = team.epic("--pr", rules=[{"id": "story-2/plan", "answer": {"blocked": "intent gap: which?"}}])
    assert (blocked.code, origin.git("branch", "--list", "boss/*")) == (3, ""), blocked.output
    assert team.boss("answer", "epic", "2", "The second.").code == 0
    team.agent()
    proposed = team.resume().json["pull_request"]
    assert proposed["title"] == "feat: Parts"
    assert origin.git("ls-tree", "--name-only", "boss/epic").count("part_") == 2
    assert (team.project.git("rev-parse", "HEAD"), team.project.is_clean()) == (head, True)
    calls = team.script.ids
    assert (team.epic("--pr").json["branch"], team.script.ids) == ("boss/epic", calls)
    team.project.git("branch", "--delete", "--force", "boss/epic")
    team.boss("event", "review", "Add a third.")
    mended = resume(team, mends({"part_3.txt": "3"}, E1="fixed"), finds("*/review/*"))
    assert "third. → fixed" in mended["pull_request"]["text"]
    assert origin.git("ls-tree", "--name-only", "boss/epic").count("part_") == 3


def test_an_event_that_cannot_be_answered_waits_and_a_refuted_one_changes_nothing(team):
    team.done(INTENT, *QUICKLY, commands=["grep Hello greet.py"])
    head = team.project.git("rev-parse", "HEAD")
    assert team.boss("event", "ci", " ").code == 2
    assert team.boss("event", "ci", "The runner lost its network", "--json").json["id"] == "E1"
    breaks = mends({"greet.py": ""}, E1="fixed")
    blocked = resume(team, breaks, {"id": "*", "answer": {"blocked": "No idea."}}, code=3)
    assert (blocked["status"], "grep Hello" in team.prompt("fix-1")) == ("blocked", True)
    assert "E1 rejected" in resume(team, mends({}, E1="rejected"))["reason"]
    assert (team.project.git("rev-parse", "HEAD"), team.worktrees()) == (head, [])


@pytest.mark.slow
def test_a_feature_is_proposed_unreleased_and_each_event_goes_to_its_stage(team, hub):
    project = team.project
    project.write({".boss/config.toml": NO_BROWSER + TINY_TOOLCHAIN})
    hub.issues[7] = {"title": "Greetings", "body": REQUIREMENT}
    head, agent = project.git("rev-parse", "HEAD"), team.script.agent(*auto_rules())
    waiting = project.boss("run", "#7", "--pr", "--json", "--agent", agent)
    assert (waiting.code, "on the branch boss/greetings" in waiting.json["fix"]) == (4, True), waiting.output
    done = resume(team, *auto_rules())
    assert (done["url"], project.boss("app", "status").code) == (None, 1)
    assert all(each in hub.pulls[0]["body"] for each in ("Closes #7", "Names are short.", "2 of 2 criteria"))

    hub.comment("/issues/1/comments", "owner", "/boss Add a licence")
    assert team.boss("event", "deploy", "The health check timed out", "--json").json["stage"] == 4
    files = {"LICENSE": "Mine"}
    resume(team, mends(files, "story-repair*/implement", E2="fixed"), *auto_rules())
    mending, planning = team.prompt("implement"), team.prompt("deploy-report")
    assert ("Add a licence" in mending, "timed out" in mending, "timed out" in planning) == (
        True,
        False,
        True,
    )
    assert (len(hub.pulls), "licence → fixed" in hub.lists["/issues/1/comments"][-1]["body"]) == (1, True)
    assert (project.git("rev-parse", "HEAD"), team.worktrees()) == (head, [])

    other = colleague(project, hub.bare)
    other.git("merge", "--quiet", "--squash", "origin/boss/greetings")
    other.commit({}, "Greetings (#1)")
    verified = other.boss("verify", "--json")
    assert (verified.code, verified.json["commit"]) == (0, other.git("rev-parse", "HEAD")), verified.output

    again = ("run", "another greeting", "--feature", done["feature"], "--pr", "--json", "--agent", agent)
    assert "git branch -D boss/greetings" in project.boss(*again).json["fix"]
    project.git("branch", "-D", "boss/greetings")
    assert project.boss(*again).code == 4


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("git@github.com:acme/shop.git", ("github.com", "acme/shop")),
        ("ssh://git@GitHub.com:22/acme/shop", ("github.com", "acme/shop")),
        (
            "https://me:secret@git.example.com:8443/acme/shop.js.git/",
            ("git.example.com:8443", "acme/shop.js"),
        ),
        ("../shop.git", ("", "")),
    ],
)
def test_addresses(address, expected):
    assert host_and_path(address) == expected
