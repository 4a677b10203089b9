"""One feature's run, with its folder of artifacts."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from boss.deploy import apps
from boss.documents import criteria, frontmatter, sections
from boss.documents.placeholders import is_written
from boss.documents.templates import render
from boss.gates.subject import GateSubject
from boss.pipeline.answers import Bug
from boss.pipeline.packs import Pack
from boss.pipeline.request import FeatureRequest
from boss.pipeline.work_profile import WorkProfile
from boss.runs.run import Run
from boss.state import execution
from boss.state.journal import Key
from boss.state.records import CriterionRecord, tests_of_replaced_criteria
from boss.system.files import read_text, write_atomic

PROVED_CRITERIA = Key("standing", list[CriterionRecord])
BUGS = Key("bugs", list[Bug])
REMOVED_TESTS = Key("removed-tests", list[str])
PLAN_DOCUMENTS = ["prd.md", "architecture.md", "ui-spec.md"]
_LONG_REQUIREMENT_BYTES = 1500
_RULE_FILES = ("AGENTS.md", "CLAUDE.md")
_TRANSLATIONS = tomllib.loads((Path(__file__).parent / "facts" / "words.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class FeatureRun:
    run: Run
    request: FeatureRequest
    pack: Pack
    base: str | None
    """The commit that the feature started from in an existing codebase. None: all the code is judged."""
    profile: WorkProfile

    @property
    def name(self) -> str:
        return self.run.directory.name

    @property
    def folder(self) -> str:
        return f".boss/{self.name}"

    @property
    def translations(self) -> dict[str, str]:
        return dict(_TRANSLATIONS[self.request.language])

    @property
    def app(self) -> apps.App:
        return apps.named(self.run.directory.project_root, self.run.config.deploy.app)

    @property
    def resume_command(self) -> str:
        return self.run.record.resume_command

    def within(self, name: str) -> "FeatureRun":
        return replace(self, run=self.run.within(name))

    def relative_path(self, artifact: str) -> str:
        return f"{self.folder}/{artifact}"

    def path(self, artifact: str) -> Path:
        return self.run.work_root / self.folder / artifact

    def has(self, artifact: str) -> bool:
        return is_written(self.path(artifact))

    def read(self, artifact: str) -> tuple[dict[str, Any], str]:
        return frontmatter.split(read_text(self.path(artifact)), self.relative_path(artifact))

    def summary(self, artifact: str) -> str:
        return sections.summary(self.read(artifact)[1])

    def criteria(self) -> dict[str, str]:
        return criteria.read(self.read("prd.md")[1]) if self.has("prd.md") else {}

    def proved_criteria(self) -> list[CriterionRecord]:
        """The criteria that were proved when the product was last delivered, before this change."""
        return self.run.journal.get(PROVED_CRITERIA) or []

    def obsolete_tests(self) -> list[str]:
        """Those of replaced criteria, and those that a change removed which was never delivered."""
        removed = self.run.journal.get(REMOVED_TESTS) or []
        return [*tests_of_replaced_criteria(self.proved_criteria(), self.criteria()), *removed]

    def new_criteria(self) -> dict[str, str]:
        """Those that this run's stories owe."""
        proved = {row.id: row.text for row in self.proved_criteria()}
        return {name: text for name, text in self.criteria().items() if proved.get(name) != text}

    def known_bugs(self) -> list[Bug]:
        return self.run.journal.get(BUGS) or []

    def may_have_pages(self) -> bool:
        plan_has_ui = self.read("prd.md")[0].get("has_ui", True) if self.has("prd.md") else True
        return "frontend" in self.pack.roles and bool(plan_has_ui)

    def existing_paths(self, artifacts: Sequence[str]) -> list[str]:
        """The paths of those artifacts that exist."""
        return [self.relative_path(artifact) for artifact in artifacts if self.has(artifact)]

    def save(self, artifact: str, stage: int, body: str, front: Mapping[str, Any] | None = None) -> None:
        write_atomic(self.path(artifact), frontmatter.join({"feature": self.name, **(front or {})}, body))
        with execution.editing(self.run.journal) as state:
            if artifact not in state.stages[stage].artifacts:
                state.stages[stage].artifacts.append(artifact)

    async def land_documents(self, subject: str) -> None:
        """Commit the feature's folder, and nothing else, and land it."""
        await self.run.workspace.commit_and_land(f"docs({self.name}): {subject}", [self.folder])

    async def commit_external_edits(self, author: str = "a person's") -> None:
        """Work from the feature's folder as it is in the project."""
        await self.run.workspace.commit_external_edits(
            f"docs({self.name}): keep {author} edits", [self.folder]
        )

    def stub_document(self, title: str) -> str:
        """The start of an artifact that no role wrote."""
        return f"# {title}\n\n## {self.translations['summary']}\n\n{self.translations['no_author']}"

    def render_section(self, name: str, **values: object) -> str:
        """A part of an artifact that Boss writes itself."""
        return render("boss.pipeline", f"facts/{name}.md", w=self.translations, **values)

    def prompt(self, name: str, reading_list: Sequence[str] = (), **values: object) -> str:
        """A prompt, which may show the requirement, the project and the summaries of `reading_list`."""
        return render(
            "boss.pipeline",
            f"prompts/{name}.md",
            requirement=self.request.requirement,
            existing=self.base is not None,
            product_documents=self.existing_paths(PLAN_DOCUMENTS) if self.request.amends_product else [],
            known_bugs=[bug for bug in self.known_bugs() if bug.status == "open"],
            rules=[file for file in _RULE_FILES if (self.run.work_root / file).exists()],
            with_ui="frontend" in self.pack.roles,
            has_pages=self.may_have_pages(),
            pack=self.pack,
            folder=self.folder,
            coverage=f"{self.run.config.gates.coverage:g}",
            summaries={
                self.relative_path(each): self.summary(each) for each in reading_list if self.has(each)
            },
            **values,
        )

    def advice_for_long_requirement(self) -> str:
        """For the planner and the developer of a long request, who would otherwise read it too strictly."""
        is_long = len(self.request.requirement.encode()) > _LONG_REQUIREMENT_BYTES
        return f"\n\n{self.prompt('_specification').strip()}" if is_long else ""

    def role_prompt(self, role: str) -> str:
        return render("boss.pipeline", f"roles/{role}.md", coverage=f"{self.run.config.gates.coverage:g}")

    def gate_subject(self) -> GateSubject:
        run = self.run
        return GateSubject(
            run.git,
            run.config,
            run.pinned_policy_dir,
            self.base,
            run.directory,
            run.journal,
            run.env,
            delivers_app=not self.pack.config.skip_deploy,
            project=run.directory.project_root,
            passed_test_runs=run.passed_test_runs,
        )
