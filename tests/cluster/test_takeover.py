"""Processes that die, freeze or leave in the middle of an epic. The agents are scripts."""

import signal
from collections import Counter

import psutil
import pytest

from boss.system.process_marks import is_alive
from tests.support.clusters import eventually
from tests.support.epics import statuses, story

pytestmark = pytest.mark.cluster


def calls(workers):
    return Counter(task for worker in workers for task in worker.script.ids)


def test_an_epic_survives_the_kill_of_a_worker_of_the_coordinator_and_of_the_server(team):
    entries = [
        story("1"),
        story("2"),
        story("3"),
        story("4", "1", "2"),
        story("5", "3"),
        story("6", "4", "5"),
    ]
    team.prepare(*entries, takeover_s=15, tested=True)
    workers = team.workers("abc", holding="12345")
    coordinator = team.epic()
    first = [team.holder(story_id, workers) for story_id in "123"]
    assert sorted(worker.name for worker in first) == ["a", "b", "c"]

    victim, *others = first
    orphan = psutil.Process(team.agent_pid("1", victim))
    victim.kill()
    eventually(lambda: not is_alive(orphan), "the end of the dead worker's agent")
    team.let_go("2")
    heir = team.holder("1", others)

    coordinator.kill()
    team.let_go("1", "3")
    heir.says("taken over from " + victim.name)
    coordinator = team.resume()
    team.holder("4", others), team.holder("5", others)

    team.cluster.server.kill()
    coordinator.says("The Temporal server at")
    team.let_go("4")
    team.cluster.start_server()
    team.let_go("5")

    result = coordinator.result()
    assert (result.code, set(statuses(result).values())) == (0, {"done"}), result.output
    assert sorted(team.epics.landed()) == list("123456")
    assert team.epics.project.read("by_1.txt") == heir.name
    made = calls(workers)
    assert made.pop("story-1/implement") == 2
    # Only a call in flight is made again, as those of 4 and 5 are if the server was away for long.
    assert {task for task, count in made.items() if count > 1} <= {"story-4/implement", "story-5/implement"}
    assert (team.epics.project.is_clean(), team.epics.worktrees(), team.epics.script.ids) == (True, [], [])
    assert team.cluster.temporal("workflow", "count").stdout.split() == ["Total:", "6"]  # none went out twice
    assert team.cluster.refs() == ["refs/boss/cluster/id"]

    assert len(victim.clone.git("worktree", "list").splitlines()) == 2
    team.workers(victim.name)
    assert len(victim.clone.git("worktree", "list").splitlines()) == 1


def test_a_worker_that_was_frozen_cannot_land_what_it_finished_meanwhile(team):
    team.prepare(story("1"), takeover_s=8)
    (frozen,) = team.workers("a", holding="1")
    coordinator = team.epic()
    team.holder("1", [frozen])
    agent = psutil.Process(team.agent_pid("1", frozen))
    frozen.process.send_signal(signal.SIGSTOP)
    team.let_go("1")
    eventually(lambda: not is_alive(agent), "the frozen worker's agent to finish")
    (team.signs / "go-1").unlink()
    (heir,) = team.workers("b", holding="1")
    team.holder("1", [heir])

    frozen.process.send_signal(signal.SIGCONT)
    frozen.says("stopped here")
    team.let_go("1")

    assert coordinator.result().code == 0
    assert (team.epics.landed(), team.epics.project.read("by_1.txt")) == (["1"], "b")
    assert frozen.script.ids == ["story-1/plan", "story-1/implement"]
    frozen.process.terminate()
    assert frozen.result().code == 0
    assert heir.script.ids == ["story-1/implement", "story-1/review/quick"]


def test_a_worker_that_is_stopped_hands_on_its_files_and_the_reviews_that_are_in(team):
    team.prepare(story("1"), takeover_s=3600)
    config = team.epics.project.read(".boss/config.toml").replace('"quick"', '"thorough"')
    team.epics.project.commit({".boss/config.toml": config})
    slow = {"id": "*/review/blind-hunter", "write": {"scribble.txt": "a reviewer's"}, "run": "sleep 600"}
    (leaver,) = team.workers("a", rules=[slow])
    coordinator = team.epic()

    def answered():
        return [call for call in team.calls() if "/review/" in call.id and call.status == "answered"]

    eventually(lambda: len(answered()) == 3, "three of the four reviews")
    leaver.process.terminate()
    assert leaver.result().code == 0
    (heir,) = team.workers("b")

    assert coordinator.result().code == 0
    assert heir.script.ids == ["story-1/review/blind-hunter"]
    assert team.epics.project.git("ls-files", "part_1.py", "scribble.txt") == "part_1.py"
    assert len(leaver.clone.git("worktree", "list").splitlines()) == 1
