"""A story that moves to a new machine after every single step. The agent is a script."""

import asyncio

import msgspec
import pytest

from boss.builder.interface import BuildOptions
from boss.documents.stories import Story
from boss.epic.cluster.attempt import Attempt
from boss.epic.cluster.messages import Ticket, version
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
from boss.system.git import Git
from tests.support.build_rules import work_answer
from tests.support.epics import Epics, part, story

pytestmark = pytest.mark.cluster
WRONG = {"part_1.py": "def name():\n    return 'wrong'\n", "run.sh": "true\n"}
IMPLEMENT = {
    "id": "*/implement",
    "write": part("1") | WRONG,
    "delete": ["README.md"],
    "run": "chmod +x run.sh",
}


@pytest.fixture
def relay(project, script, cluster, tmp_path, monkeypatch):
    """Builds story 1 in one empty repository after another, each of which is lost after its first save."""
    epics, add = Epics(project, script), StoryRef.add
    epics.prepare(story("1"), tested=True, files=part("base"))
    pinned, address = policy.current(project.root), str(cluster.remote.root)
    request = StoryRequest(
        "s", "epic", Story("1", "One", "The first."), project.git("rev-parse", "HEAD"), BuildOptions()
    )
    ticket = Ticket(version(), "", "s", 1, policy_digest(pinned), 30)

    async def add_and_die(story_ref, message, *more):
        await add(story_ref, message, *more)
        if message == "Save a step":
            raise Superseded

    async def build(agent):
        story_ref = StoryRef(SharedRemote(Git(project.root), address), "s", "test")
        worker_input = msgspec.json.encode(WorkerInput(1, request, "story-1/", "", pinned, [], []))
        await story_ref.add("Hand out", {INPUT: worker_input}, {}, [request.base])
        for number in range(1, 60):
            project.git("init", "--quiet", str(clone := tmp_path / f"machine-{number}"))
            context = await open_context(clone, f"w{number}", agent, print)
            try:
                await Attempt(context, SharedRemote(context.clone, address), ticket, number, []).carry_out()
            except Superseded:
                continue
            assert number > 10
            await story_ref.fetch()
            return await story_ref.read(PROGRESS, WorkerProgress)
        raise AssertionError("the story makes no progress")

    monkeypatch.setattr(StoryRef, "add", add_and_die)
    return lambda *rules: asyncio.run(build(epics.agent(IMPLEMENT | {"answer": work_answer(WRONG)}, *rules)))


def test_it_ends_as_if_it_had_never_moved(relay, project, script):
    progress = relay({"id": "*/fix-1", "write": part("1"), "answer": work_answer(["part_1.py"])})

    assert script.ids == [f"story-1/{name}" for name in ("plan", "implement", "fix-1", "review/quick")]
    assert (progress.built.result.status, [e for e in progress.events if e[0] == "warning"]) == ("done", [])
    changes = project.git("diff", "--name-status", "HEAD", progress.built.commit).splitlines()
    added = [progress.built.result.spec_file, "part_1.py", "run.sh", "test_1.py"]
    assert changes == ["D\tREADME.md", *(f"A\t{name}" for name in added)]
    assert project.git("ls-tree", progress.built.commit, "run.sh").startswith("100755")


def test_work_that_it_sets_aside_on_the_way_is_not_lost(relay, project):
    progress = relay({"id": "*/fix-1", "answer": {"blocked": "intent gap: which name?"}})

    ((ref, commit),) = progress.refs.items()
    assert ref in progress.built.result.detail
    assert "wrong" in project.git("show", f"{commit}:part_1.py")
    assert (
        project.git("diff", "--name-only", "HEAD", progress.built.commit) == progress.built.result.spec_file
    )
