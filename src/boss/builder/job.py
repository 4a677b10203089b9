"""One build in progress, and how it gives an agent a task."""

import glob
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from boss.agents.caller import A, Validator
from boss.agents.tasks import Access, Declined, NoValidAnswer
from boss.builder.answers import WorkReport
from boss.builder.conditions import BuildBlocked, Condition, declined
from boss.builder.folders import Folders
from boss.builder.interface import DEVELOPER, BuildOptions, RolePrompt
from boss.builder.targets import RESULT_PREFIX, BuildTarget
from boss.builder.workflow import Workflow
from boss.documents import frontmatter, specs, stories
from boss.documents.spec_edits import one_line
from boss.documents.templates import render
from boss.gates.results import Check
from boss.runs.run import Run
from boss.system import snapshots
from boss.system.files import write_atomic


class SpecRecord:
    """The spec of a running build. The journal has its text, and Boss writes the file from that."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self._text = text
        self._spec: specs.Spec | None = None

    @property
    def text(self) -> str:
        """As of the last edit, so that a resumed run decides as the first one did."""
        return self._text

    @property
    def spec(self) -> specs.Spec:
        self._spec = self._spec or specs.parse_spec(self.path, self._text)
        return self._spec

    async def edit(
        self, run: Run, name: str, change: Callable[[str], str] = str, /, **values: object
    ) -> None:
        """A step that applies `change` to the text, then sets `values` in its front matter."""

        async def apply() -> str:
            text = frontmatter.update(change(self._text), values, str(self.path))
            write_atomic(self.path, text)
            return text

        self._text, self._spec = await run.step(name, str, apply), None


@dataclass
class BuildProgress:
    """What the steps so far have established. A resumed run builds it up again from their records."""

    baseline: str = ""
    """The commit that the reviewers' diff starts from."""
    base: str = ""
    """The commit that the checks compare with. It is later than the baseline only in a follow-up review."""
    start_snapshot: str = ""
    """A snapshot of the tree as the build found it. What differs from that is the build's own."""
    is_followup: bool = False
    planned_in_this_run: bool = False
    """The verification commands were written in this run, before the code."""
    implemented: bool = False
    """This run had the spec implemented, rather than finding it in review."""
    existing_proofs: dict[str, list[str]] | None = None
    """The tests that the matrix rows of a spec found in review already had. None for any other spec."""
    facts: list[str] = field(default_factory=list)
    reports: list[WorkReport] = field(default_factory=list)
    authors: list[str] = field(default_factory=list)
    """Who gave each of the `reports`, and for which task."""
    last_task: str = ""
    corrections: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    """Those that `verified_tree` passed."""
    verified_tree: str = ""
    patch_was_empty: bool = False
    nested: list[str] = field(default_factory=list)
    """Submodules that had changes before the build."""

    @property
    def evidence(self) -> list[str]:
        return [one_line(f"{check.name} {check.status}: {check.detail}") for check in self.checks]

    @property
    def reports_by_author(self) -> list[tuple[str, WorkReport]]:
        return list(zip(self.authors, self.reports, strict=True))

    @property
    def proofs(self) -> dict[str, list[str]]:
        named = {proof.id: proof.tests for work in self.reports for proof in work.proofs if proof.tests}
        return (self.existing_proofs or {}) | named


@dataclass(frozen=True)
class BuildJob:
    """One story or intent being built. The prompt templates read it as `job`."""

    run: Run
    target: BuildTarget
    options: BuildOptions
    workflow: Workflow
    folders: Folders
    record: SpecRecord
    progress: BuildProgress = field(default_factory=BuildProgress)
    receipt_file: str = ""
    """Where its receipt goes, if it leaves one."""
    earlier_commands: list[str] = field(default_factory=list)
    """The verification commands of the work that it follows up."""
    also_protected: tuple[str, ...] = ()
    """Patterns of further paths that its tasks may not change."""
    started_by_person: bool = False

    @property
    def root(self) -> Path:
        return self.run.work_root

    @property
    def implementers(self) -> list[RolePrompt]:
        return self.options.implementers or [DEVELOPER]

    @property
    def fixer(self) -> RolePrompt:
        """Who fixes failed checks and findings."""
        return self.implementers[-1]

    @property
    def intent(self) -> str:
        """What was asked for: the request's own words if there are any, or else the spec's."""
        return self.target.intent or self.record.spec.contract or self.record.spec.body.strip()

    @property
    def needs_no_planner(self) -> bool:
        """The caller has planned already, or `--route oneshot` makes a new intent the whole spec."""
        target = self.target
        is_free_text = target.text is None and not target.story_id and not target.is_reference
        is_oneshot = self.workflow.route == "oneshot" and is_free_text
        return self.options.skip_planner or (is_oneshot and not self.options.halt_after_planning)

    def within(self, name: str) -> "BuildJob":
        return replace(self, run=self.run.within(name))

    def is_record(self, path: str) -> bool:
        """Whether a path is one of the build's records (spec, result, receipt) and no part of the change."""
        file, spec = PurePosixPath(path), PurePosixPath(self.target.spec_file)
        if path == self.receipt_file:
            return True
        if file.parent not in (spec.parent, PurePosixPath(self.folders.implementation)):
            return False
        patterns = [f"{RESULT_PREFIX}*.md", "epic-*-context.md", "*.intent-gap-*.patch"]
        is_own_story = self.target.story_id and file.name.startswith(f"{self.target.story_id}-")
        return file == spec or bool(is_own_story and file.suffix == ".md") or any(map(file.match, patterns))

    def records_in(self, root: Path) -> set[str]:
        """The paths of the build's records in a checkout, whether or not git ignores them."""
        folders = {PurePosixPath(self.target.spec_file).parent, PurePosixPath(self.folders.implementation)}
        paths = {str(folder / file.name) for folder in folders for file in (root / folder).glob("*")}
        return set(filter(self.is_record, paths))

    @property
    def protected(self) -> list[str]:
        """An agent may not rewrite its spec, nor a story its epic's list or its siblings' statuses."""
        folder = PurePosixPath(glob.escape(self.target.folder))
        others = [folder / stories.FILE_NAME, folder / specs.STORIES_FOLDER / "*.md"]
        return [glob.escape(self.target.spec_file), *map(str, others if self.target.story_id else [])]

    async def set_aside(self, name: str, start_snapshot: str) -> str:
        """Take the build's own changes out of the tree. Returns the ref that holds them, or ""."""
        run, git = self.run, self.run.git

        async def save() -> tuple[str, set[str]]:
            now = await snapshots.take(git)
            differing = await snapshots.changed_paths(git, start_snapshot, now)
            if not (changed := {path for path in differing if not self.is_record(path)}):
                return "", changed
            return await snapshots.keep_changes(git, start_snapshot, now, changed, run.scope + name), changed

        async def revert() -> None:
            await snapshots.put_back(git, start_snapshot, await snapshots.take(git), paths)
            await git.unstage(sorted(paths))

        ref, paths = await run.step(f"{name}/saved", tuple[str, set[str]], save)
        if paths:
            await run.once(f"{name}/revert", revert)
        return ref

    def prompt(self, name: str, **values: object) -> str:
        shared = {"spec_file": self.target.spec_file, "facts": self.progress.facts, "job": self}
        return render("boss.builder", f"prompts/{name}.md", **shared, **values)

    def render(self, name: str, **values: object) -> str:
        return render("boss.builder", f"templates/{name}.md", job=self, line=one_line, **values)

    async def ask(
        self,
        name: str,
        shape: type[A],
        *,
        kind: str,
        role: str,
        prompt: str,
        failure: Condition,
        access: Access = "read",
        validate: Validator[A] | None = None,
        continue_task: str = "",
    ) -> A:
        """Give an agent a task. If it declines or gives no usable answer, `failure` blocks the build."""
        try:
            return await self.run.ask(
                name,
                shape,
                kind=kind,
                role=role,
                prompt=prompt,
                access=access,
                protected=[*self.protected, *self.also_protected],
                validate=validate,
                continue_task=continue_task,
            )
        except Declined as error:
            raise declined(error.message, failure) from error
        except NoValidAnswer as error:
            condition = Condition.NOT_READY if failure is Condition.UNCLEAR_INTENT else failure
            raise BuildBlocked(condition, error.message) from error
