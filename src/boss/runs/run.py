"""A run in progress, as the three loops see it.

Resuming is running the same code again: a step or an agent call that the journal holds returns its recorded
result at once. So every side effect, and every reading of files that decides the course, belongs in a step.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from boss.agents.answers import answer_schema
from boss.agents.caller import A, Caller, Validator
from boss.agents.tasks import Access, Task
from boss.config import bmad
from boss.config.load import Config
from boss.errors import BossError, Paused
from boss.gates.passed_test_runs import PassedTestRuns
from boss.runs import halts
from boss.runs.workspace import Workspace
from boss.state import activities, checkpoints
from boss.state.checkpoints import Checkpoint, Outline, Question, Response
from boss.state.journal import Journal, Key
from boss.state.records import RunRecord
from boss.state.run_dirs import RunDirectory
from boss.system.git import Git

T = TypeVar("T")
Approver = Callable[[Checkpoint], Awaitable[Response | None]]
"""Asks the person at the terminal for a decision. None leaves the run paused."""


def step_key(scope: str, name: str) -> str:
    return f"step/{scope}{name}"


@dataclass(frozen=True)
class Run:
    directory: RunDirectory
    record: RunRecord
    journal: Journal
    config: Config
    pinned_policy_dir: Path
    """Laid out like the project root, with the config, plugins, packs and templates as they were pinned."""
    caller: Caller
    git: Git
    workspace: Workspace
    approver: Approver | None = None
    scope: str = ""
    """Goes before the ids of steps, tasks and checkpoints, so that a name can recur in each round."""
    story: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    """Further variables for agents and checks, such as a story's own PORT."""
    passed_test_runs: PassedTestRuns = field(default_factory=dict)

    @property
    def work_root(self) -> Path:
        """Where the work happens: the run's worktree or a story's, once it has been entered."""
        return self.git.root

    @property
    def destination_git(self) -> Git:
        """The checkout that the run lands in: the person's, unless the run has a branch of its own."""
        return self.workspace.destination.git

    def request(self, shape: type[T]) -> T:
        return msgspec.convert(self.record.request, shape)

    def within(self, name: str) -> "Run":
        """The same run, with `name/` before the ids of its steps, tasks and checkpoints."""
        return replace(self, scope=f"{self.scope}{name}/")

    async def step(self, name: str, shape: type[T], action: Callable[[], Awaitable[T]], doing: str = "") -> T:
        """Do `action` once and record its result. An action that a crash cuts short runs again.

        `doing` names a slow action to those who follow the run.
        """
        key = Key(step_key(self.scope, name), shape)
        if not self.journal.has(key):
            with activities.doing(self.journal, self.story, doing):
                self.journal.put(key, await action())
        return cast(T, self.journal.get(key))

    async def once(self, name: str, action: Callable[[], Awaitable[Any]]) -> None:
        """A step with no result."""
        if not self.has_done(name):
            await action()
            self.mark_done(name)

    def mark_done(self, name: str) -> None:
        self.journal.mark(step_key(self.scope, name))

    def has_done(self, name: str) -> bool:
        return self.journal.has(step_key(self.scope, name))

    def forget(self, name: str) -> None:
        """Have a step done again, because its effect has not lasted."""
        self.journal.delete(step_key(self.scope, name))

    async def ask(
        self,
        name: str,
        shape: type[A],
        *,
        kind: str,
        role: str,
        prompt: str,
        access: Access = "read",
        protected: Sequence[str] = (),
        validate: Validator[A] | None = None,
        continue_task: str = "",
    ) -> A:
        """Give an agent a task. Raises Declined or NoValidAnswer when no usable answer comes.

        What it changes in paths that match `protected` is discarded.
        """
        task = Task(
            id=self.scope + name,
            kind=kind,
            role=role,
            prompt=prompt + self._language() + self._comments(),
            cwd=str(self.work_root),
            access=access,
            answer_schema=answer_schema(shape),
            story=self.story,
        )
        return await self.caller.ask(
            task,
            shape,
            git=self.git,
            project=self.workspace.destination.user_repo,
            protected=protected,
            validate=validate,
            continue_task=continue_task,
            env=self.env,
        )

    def _language(self) -> str:
        if not (language := bmad.setting(self.pinned_policy_dir, "document_output_language")):
            return ""
        return (
            f"\n\nThis project's documents are written in {language}. Use it for plans, specs, findings and "
            "reports, whatever is said above of their language. Headings that a template fixes stay as they "
            "are, and code and the product's own text are not affected."
        )

    def _comments(self) -> str:
        """What a person said on approving is for every agent that works afterwards."""
        return "".join(
            f"\n\nThe user approved {each.title!r} with this comment. "
            f"Follow it where it bears on your task:\n{each.comment}"
            for each in checkpoints.approved_with_comment(self.journal, self.record.scope)
        )

    async def wait_for_approval(
        self,
        name: str,
        title: str,
        documents: Sequence[str],
        *,
        questions: Sequence[Question] = (),
        outline: Outline | None = None,
    ) -> Checkpoint:
        """A person's decision, with an answer to each question. Pauses the run until there is one."""
        asked = Checkpoint(self.scope + name, title, list(documents), questions=[*questions], outline=outline)
        checkpoint = checkpoints.reach(self.journal, asked)
        if checkpoint.decision:
            return checkpoint
        if self.approver and (response := await self.approver(checkpoint)):
            return checkpoints.decide(self.journal, checkpoint.id, *response)
        if (checkpoint := checkpoints.reach(self.journal, checkpoint)).decision:  # made in the dashboard
            return checkpoint
        resume = self.record.resume_command
        answering = ' with the default answers (`--answer "NUMBER=TEXT"` gives yours)' if questions else ""
        raise Paused(
            f"{title} waits for your approval: {', '.join(documents)}",
            f"Read or edit it. `{resume}` approves it{answering}, "
            f'and `{resume} --send-back "COMMENT"` has it redone.',
        )

    def raise_until_resumed(self, name: str, error: BossError) -> str:
        """Stop the run here until a person resumes it. Then it returns their comment, and the run goes on."""
        return halts.raise_until_resumed(self.journal, self.scope + name, error)

    def log(self, kind: str, text: str) -> None:
        self.journal.log(kind, self.story, text)
