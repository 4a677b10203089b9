"""A person edits, stages and commits at every step of a run, and loses nothing."""

import random
import re

import pytest

from boss.state.journal import Journal
from tests.recovery.test_crashes import build, epic, run, set_up
from tests.support import pipeline_rules
from tests.support.builds import Builds

pytestmark = pytest.mark.slow


class Person:
    def __init__(self, project, seed):
        self.project, self.dice = project, random.Random(seed)
        self.files, self.commits, self.uncommitted, self.staged = {}, {}, set(), set()
        self.steps = set()

    def at(self, step):
        """Once for each step, since a landing that is always overtaken rightly gives up."""
        name = re.sub(r"(merge|release)-\d+", "", step)
        if name not in self.steps:
            self.steps.add(name)
            self.commit(self.edit())
            if self.dice.random() < 0.3:
                self.staged.add(path := self.edit())
                self.project.git("add", path)
            else:
                self.edit()

    def edit(self):
        name = self.dice.choice([*sorted(self.files.keys() - self.staged), f"mine-{len(self.files)}.md"][-3:])
        self.files[name] = self.files.get(name, "") + f"{self.dice.random()}\n"
        self.project.write({name: self.files[name]})
        self.uncommitted.add(name)
        return name

    def commit(self, name):
        self.project.git("add", name)
        self.project.git("commit", "--quiet", "-m", "Mine", name)
        self.commits[self.project.git("rev-parse", "HEAD")] = name
        self.uncommitted.discard(name)


@pytest.mark.parametrize(("scenario", "seed"), [(build, 1), (epic, 2), (run, 3)])
def test_a_person_who_works_at_every_step_loses_nothing(scenario, seed, tmp_path, monkeypatch):
    lives = set_up(scenario, tmp_path)
    project, person, put = lives.project, Person(lives.project, seed), Journal.put

    def interfering(journal, key, value):
        put(journal, key, value)
        if key.startswith("step/") and lives.script.calls:  # a run starts from a clean tree
            person.at(key)

    monkeypatch.chdir(project.root)
    monkeypatch.setattr(Journal, "put", interfering)
    boss = Builds(project, lives.script).boss
    result = boss(*lives.command)
    for _ in range(5):  # the release is judged again after a commit, and asks before it does so often
        if result.code == 4 and "after it was judged" in result.output:
            result = boss("resume")
    project.boss("app", "stop", pipeline_rules.FEATURE)

    assert (result.code, len(person.commits) > 15) == (0, True), result.output
    assert {name: project.read(name) for name in person.files} == person.files
    assert set(person.commits) <= set(project.git("rev-list", "HEAD").split())
    assert set(project.git("log", "--no-merges", "--format=%H", "--", "mine-*").split()) == set(
        person.commits
    )
    assert {
        line.split()[-1] for line in project.git("status", "--porcelain").splitlines()
    } == person.uncommitted
    assert set(project.git("diff", "--cached", "--name-only").split()) == person.staged
