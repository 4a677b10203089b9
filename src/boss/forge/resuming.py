"""What `boss resume` learns from the forge before it goes on."""

import contextlib

from boss.config.load import load_config
from boss.errors import SetupError
from boss.forge import github, reviews
from boss.forge.remote import Remote
from boss.runs import branching, lifecycle
from boss.state import branches, feedback
from boss.state.branches import OwnBranch
from boss.state.journal import Journal
from boss.state.records import RunRecord
from boss.state.run_dirs import RunDirectory
from boss.system.git import Git


async def has_feedback(run_dir: RunDirectory, record: RunRecord) -> bool:
    """Fetch what is new on the pull request. Once the run's branch is merged, an answer gets a new one."""
    with contextlib.closing(run_dir.journal()) as journal:
        if not (own := branches.load_own_branch(journal)):
            return bool(feedback.waiting(journal))
    with lifecycle.locked_journal(run_dir) as journal:
        config, user_repo = load_config(run_dir.project_root), Git(run_dir.project_root)
        github_api = await github.of_remote(run_dir.project_root, config.git) if own.pr_number else None
        pull = await github_api.get(f"/pulls/{own.pr_number}", github.Pull) if github_api else None
        if github_api and pull and pull.state == "open":
            await _collect(
                github_api, journal, own, await Remote(user_repo, config.git.remote).fetch(own.name)
            )
            return bool(feedback.waiting(journal))
        is_waiting = bool(feedback.waiting(journal))
    if record.outcome.status == "completed" and not is_waiting:
        return False
    is_on_it = (await user_repo.position()).short_branch == own.name
    if is_on_it or await branching.is_unmerged(user_repo, own):
        if pull:
            raise SetupError(
                f"{pull.html_url} is {'merged' if pull.merged_at else 'closed'}, so it takes no more.",
                f"Switch to {own.base} and pull, then resume."
                if pull.merged_at
                else "Reopen it, then resume.",
            )
    elif record.outcome.status == "completed":
        branch_options = branching.BranchOptions(
            await Remote(user_repo, config.git.remote).read_pr_base() if own.wants_pr else None
        )
        await branching.set_up_destination(
            run_dir, config, branch_options, title=f"{record.title} follow-up", agent=record.agent
        )
    return is_waiting


async def _collect(github_api: github.GitHub, journal: Journal, own: OwnBranch, tip: str) -> None:
    known = {each.source for each in feedback.every(journal)}
    for found in (
        reviews.failed_checks(github_api, tip or own.pushed_commit, known),
        reviews.comments(github_api, own.pr_number, known),
    ):
        async for each in found:
            feedback.add(journal, each)
