"""The fence in git, and the options. These need no Temporal server."""

import asyncio
import importlib.util

import msgspec
import pytest

from boss.builder.interface import BuildOptions
from boss.documents.stories import Story
from boss.epic.cluster import call_records
from boss.epic.cluster import remote as remotes
from boss.epic.cluster.attempt import Attempt
from boss.epic.cluster.messages import Ticket, Unreachable, version
from boss.epic.cluster.remote import SharedRemote
from boss.epic.cluster.story_ref import (
    INPUT,
    PROGRESS,
    StoryRef,
    Superseded,
    WorkerInput,
    WorkerProgress,
    policy_digest,
)
from boss.epic.cluster.worker import open_context
from boss.epic.dispatch import StoryRequest
from boss.runs import policy
from boss.state.records import CallRecord, Usage
from boss.system.git import Git
from tests.support.clusters import free_port
from tests.support.epics import Epics, story


@pytest.fixture
def remote(project, cluster, monkeypatch):
    monkeypatch.setattr(remotes, "_PAUSES_S", (0,))
    return SharedRemote(Git(project.root), str(cluster.remote.root))


def test_whoever_writes_shuts_out_those_who_wrote_before_even_after_the_end(remote, cluster):
    async def check():
        first, second = StoryRef(remote, "s", "first"), StoryRef(remote, "s", "second")
        await first.add("First", {"who": b"first"})
        await second.fetch()
        await second.add("Second", {"who": b"second"})
        with pytest.raises(Superseded):
            await first.add("Late", {"who": b"late"})
        assert cluster.remote.git("show", "refs/boss/cluster/s:who") == "second"
        await second.close()
        with pytest.raises(Superseded):
            await first.add("Later", {"who": b"later"})

    asyncio.run(check())
    assert cluster.refs() == []


def attempt_after(progress, remote, project, number, *, heard=(), others=()):
    """Attempt `number` of turn 1, on a ref that has `progress`. Returns the progress afterwards."""
    base, pinned = project.git("rev-parse", "HEAD"), policy.current(project.root)
    request = StoryRequest("s", "epic", Story("1", "One", "The first."), base, BuildOptions())
    parts = {INPUT: WorkerInput(1, request, "story-1/", "", pinned, [], list(others)), PROGRESS: progress}
    ticket = Ticket(version(), "", "s", 1, policy_digest(pinned), 30)

    async def attempt():
        story_ref = StoryRef(remote, "s", "test")
        await story_ref.add("Set up", {name: msgspec.json.encode(part) for name, part in parts.items()})
        context = await open_context(project.root, "a", "command:false", print)
        await Attempt(context, remote, ticket, number, list(heard)).carry_out()
        await story_ref.fetch()
        return await story_ref.read(PROGRESS, WorkerProgress)

    return asyncio.run(attempt())


def test_what_a_dead_worker_spent_and_never_saved_counts_with_the_rest_of_the_run(remote, project, script):
    Epics(project, script).prepare(story("1"), config="[budget.run]\nusd = 5\n")
    lost = CallRecord("story-1/plan", "plan", "developer", "api:x:y", 0, 0, "1", usage=Usage(cost_usd=2))
    others = [call_records.summed("other work", "", [lost, lost])]
    progress = WorkerProgress((1, 1), "b", head=project.git("rev-parse", "HEAD"))
    stop = attempt_after(progress, remote, project, 2, heard=[lost], others=others).stop
    assert stop.message == "The budget for the run is used up: $6 of $5."


def test_a_worker_that_froze_before_its_claim_cannot_take_the_story_back(remote, project, cluster):
    with pytest.raises(Superseded):
        attempt_after(WorkerProgress((1, 2), "b"), remote, project, 1)
    assert cluster.remote.git("rev-list", "--count", "refs/boss/cluster/s") == "1"


def test_a_story_that_kills_every_worker_is_not_handed_on_for_ever(remote, project):
    stop = attempt_after(WorkerProgress((1, 5), "b", fruitless=5), remote, project, 6).stop
    assert (stop.exit_code, "taken 5 times" in stop.message) == (4, True)


def test_machines_agree_on_a_remote_whatever_they_call_it(remote, project, cluster):
    project.git("remote", "add", "team", f"file://{cluster.remote.root}")
    others = [SharedRemote(remote.git, "team"), SharedRemote(remote.git, str(cluster.bare("other.git").root))]

    async def identities():
        return await asyncio.gather(*(each.identity() for each in (remote, *others)))

    by_path, by_name, other = asyncio.run(identities())
    assert by_path == by_name != other


def test_a_remote_that_refuses_a_push_is_not_taken_for_a_takeover(remote, cluster):
    cluster.remote.write({"hooks/pre-receive": "#!/bin/sh\necho No custom refs here\nexit 1\n"})
    (cluster.remote.root / "hooks/pre-receive").chmod(0o755)
    with pytest.raises(Unreachable, match="No custom refs here"):
        asyncio.run(StoryRef(remote, "s", "test").add("First", {}))


def test_a_password_in_the_address_is_not_shown(remote, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with pytest.raises(Unreachable) as raised:
        asyncio.run(SharedRemote(remote.git, f"http://me:hunter2@127.0.0.1:{free_port()}/x.git").probe())
    assert "127.0.0.1" in raised.value.message
    assert "hunter2" not in raised.value.message


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--temporal", "ADDRESS"], "needs a git remote"),
        (["--remote", "origin"], "Add --temporal"),
        (["--temporal", "ADDRESS", "--remote", "origin", "--record", "../record"], "--record cannot"),
        (["--temporal", "ADDRESS", "--remote", "origin"], "`cluster` extra"),
    ],
)
def test_flags_that_cannot_work_are_refused(project, script, cluster, monkeypatch, flags, said):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != "temporalio" and find_spec(name))
    monkeypatch.chdir(project.root)
    epics = Epics(project, script)
    epics.prepare(story("1"))
    result = epics.epic(*(flag.replace("ADDRESS", cluster.address) for flag in flags))
    assert (result.code, said in result.json["reason"] + result.json["fix"]) == (2, True)
