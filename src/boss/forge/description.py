"""The text of a pull request, and of the comment on each later push. It comes from records, not an agent."""

import re
from pathlib import Path

from boss.builder.interface import BuildResult
from boss.documents import specs
from boss.documents.spec_edits import one_line, shortened
from boss.documents.templates import render
from boss.epic import folders, progress
from boss.gates.results import GATES, GateReport
from boss.runs.branching import ISSUE
from boss.runs.run import Run, step_key
from boss.state import feedback, handover
from boss.state.branches import OwnBranch
from boss.state.journal import Key
from boss.state.records import CRITERIA, STORIES
from boss.system import worktrees
from boss.system.lists import capped
from boss.system.secrets import mask

FOLLOW_UPS = "follow-up/"
_MAX_ITEMS, _LONGEST_ITEM = 25, 400  # five such lists stay within GitHub's 65,536 characters


def results(run: Run) -> dict[str, BuildResult]:
    """Every finished build of the run, by a key that lasts."""
    journal = run.journal
    rounds = (progress.last_round(journal, story.id) for story in journal.under(STORIES))
    found = {each.scope: each.result for each in rounds if each}
    for key in [step_key(run.scope, "result"), *journal.keys(run.scope + FOLLOW_UPS)]:
        found[key] = journal.get(Key(key, BuildResult))
    return {key: result for key, result in found.items() if result and result.status != "blocked"}


async def title(run: Run, own: OwnBranch) -> str:
    """A squash makes it the commit's subject, so it follows the same conventions."""
    git, name = run.destination_git, run.record.title
    if run.directory.kind == "build":
        log = (
            "log",
            "--no-merges",
            "--no-show-signature",
            "--reverse",
            "--format=%s",
            f"{own.fork_commit}..HEAD",
        )
        return (await git.text(*log)).partition("\n")[0]
    if run.directory.kind == "epic":
        name = specs.read_spec(git.root / run.record.resume_name / folders.SPEC_NAME).title
    return (await run.workspace.conventions.subjects(git, f"feat: {shortened(name, 80)}"))[0]


def text(run: Run, built: list[BuildResult], *, is_first: bool) -> str:
    journal, told = run.journal, handover.load(run.journal)
    asked = {each.id: each.title for each in feedback.every(journal)}
    changes = [each for each in built if each.commits]
    evidence = [
        f"{gate.name}, {check.name} {check.status}: {check.detail}"
        for gate in (journal.get(GATES) or GateReport([])).gates
        for check in gate.checks
    ]
    if criteria := journal.get(CRITERIA):
        evidence.insert(
            0, f"{sum(each.passed for each in criteria)} of {len(criteria)} criteria have a passing test"
        )
    assumed = [*told.assumptions, *(f"Left out: {each}" for each in told.left_out)] if is_first else []
    deferred = [f"{item.summary} ({item.severity})" for each in changes for item in each.deferred]
    lists = {
        "Replies": [
            f"{asked[id]} → {reply}" for each in built for id, reply in each.replies.items() if id in asked
        ],
        "Change": [each.detail or f"The plan, in {each.spec_file}." for each in changes],
        "Evidence, from checks that Boss ran": evidence or _story_checks(changes),
        "Assumptions and risks": [*assumed, *(risk for each in changes for risk in each.risks)],
        "Open findings": told.open_bugs or deferred,
    }
    return render(
        "boss.forge",
        "templates/description.md",
        lists={
            heading: capped(
                [_inert(_without_folders(item, run.directory.project_root)) for item in dict.fromkeys(items)],
                _MAX_ITEMS,
            )
            for heading, items in lists.items()
            if items or (is_first and heading != "Replies")
        },
        closes=journal.get(ISSUE) if is_first else "",
        removable_tests=dict.fromkeys(one_line(name) for each in changes for name in each.removable_tests),
    )


def _story_checks(changes: list[BuildResult]) -> list[str]:
    """Of several builds, one line each: the tests and the review in full, and each other check's status."""
    if len(changes) == 1:
        return changes[0].evidence
    return [
        f"{each.title}: "
        + "; ".join(
            line if line.startswith(("tests", "review")) else line.partition(":")[0] for line in each.evidence
        )
        for each in changes
    ]


def _without_folders(item: str, root: Path) -> str:
    """Agents name files by their paths on this machine."""
    checkouts = [rf"{re.escape(str(home))}/[\w.-]+" for home in worktrees.folders(root)]
    for folder in (*checkouts, re.escape(str(root))):
        item = re.sub(rf"(?<![\w.-]){folder}(?![\w-])", ".", item)
    return re.sub(rf"(?<![\w.-]){re.escape(str(Path.home()))}/", "~/", item)


def _inert(item: str) -> str:
    """An agent's words mention nobody, close no issue, and load or hide nothing."""
    line = re.sub(
        r"(@(?=\w)|#(?=\d)|\bGH-|/issues/|!(?=\[))", "\\1\u2060", shortened(mask(item), _LONGEST_ITEM)
    )
    return re.sub(r"(`[^`]*`)|<", lambda found: found[1] or "&lt;", line)
