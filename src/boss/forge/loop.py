"""Around every loop: take in the remote -> the loop -> answer feedback -> push -> open the pull request."""

from msgspec.structs import replace

from boss.builder import followup
from boss.builder.interface import BuildResult
from boss.errors import Blocked, BossError, Paused, SetupError
from boss.forge import description, github, reviews
from boss.forge.remote import Remote
from boss.runs import branching, budgets
from boss.runs.lifecycle import Loop
from boss.runs.run import Run
from boss.state import branches, feedback
from boss.state.branches import OwnBranch
from boss.state.feedback import Feedback
from boss.state.journal import Key
from boss.state.records import Outcome
from boss.system.names import digest


async def with_feedback_and_pr(loop: Loop, run: Run) -> Outcome:
    """For a run that lands on the person's own branch and gets no event, this only calls `loop`."""
    try:
        await branching.reopen(run.directory, run.journal, run.config, run.record.agent)
        if (branch := branches.load_own_branch(run.journal)) and branch.pushed_commit:
            await Remote(run.destination_git, run.config.git.remote).pull(branch.name, branch.pushed_commit)
        outcome = await _with_feedback(loop, run)
        if (branch := branches.load_own_branch(run.journal)) and outcome.status == "completed":
            if run.directory.kind == "feature":
                outcome = replace(outcome, reason="Nothing is released until it is merged.")
            if branch.wants_pr:
                outcome = await _push_and_open_pull_request(run, branch, outcome)
            else:
                outcome = _with_note_on_branch(branch, outcome)
            await branching.close(run)
    except BossError as error:
        error.fix = f"{error.fix} {_note_on_folder(run)}".strip()
        raise
    if outcome.status == "completed" and feedback.waiting(run.journal):
        outcome = replace(outcome, fix=f"An event came late. `{run.record.resume_command}` answers it.")
    details = outcome.details | ({"branch": branch.name} if branch else {})
    return replace(outcome, fix=f"{outcome.fix} {_note_on_folder(run)}".strip(), details=details)


def _note_on_folder(run: Run) -> str:
    if run.destination_git.root == run.directory.project_root:
        return ""
    destination = run.workspace.destination
    return f"The run's files are in {destination.root}, on the branch {destination.branch}."


def _with_note_on_branch(branch: OwnBranch, outcome: Outcome) -> Outcome:
    note = f"{branch.why or 'It began with --pr'}, so the work is on {branch.name}, and not on {branch.base}."
    fix = f"`git switch {branch.name}` shows it. Nothing was pushed."
    return replace(outcome, reason=f"{outcome.reason}\n{note}".strip(), fix=fix)


async def _with_feedback(loop: Loop, run: Run) -> Outcome:
    """Run the loop. One more build then answers the feedback that the loop's own stages did not take."""
    journal, key = run.journal, Key(f"{run.scope}before-follow-up", Outcome)
    if not (outcome := journal.get(key)):
        waiting_at_start = set(feedback.waiting(journal))
        outcome = await loop(run)
        unanswered = set(feedback.waiting(journal))
        if run.directory.kind == "feature":
            unanswered &= waiting_at_start  # the stages have had no chance at the others
        if outcome.status != "completed" or not unanswered:
            return outcome
        journal.put(key, outcome)
    number = len(journal.keys(run.scope + description.FOLLOW_UPS)) + 1
    follow_up = run.within(f"follow-up-{number}")

    async def take_feedback() -> list[Feedback]:
        budgets.set_expected_calls(follow_up, run.caller.allowance.used().calls + budgets.CALLS_FOR_FEEDBACK)
        return feedback.take(journal, follow_up.scope)

    events = await follow_up.step("feedback", list[Feedback], take_feedback)
    result = await follow_up.step("result", BuildResult, lambda: followup.answer(follow_up, events))
    with journal.transaction():
        journal.put(Key(f"{run.scope}{description.FOLLOW_UPS}{number}", BuildResult), result)
        journal.delete(key)
        feedback.put_back(journal, [] if result.status == "done" else events)
    if result.status != "done":
        reason = f"{', '.join(each.id for each in events)} could not be answered: {result.blocking_condition}"
        fix = f'`{run.record.resume_command}` tries again. Add your advice with `boss event review "TEXT"`.'
        details = outcome.details | {"status": "blocked", "blocking_condition": result.blocking_condition}
        return Outcome("blocked", Blocked.exit_code, f"{reason}\n{result.detail}", fix, details=details)
    replies = [f"{name} {reply}" for name, reply in result.replies.items()]
    return replace(outcome, reason="\n".join([outcome.reason, *replies]).strip())


async def _push_and_open_pull_request(run: Run, branch: OwnBranch, outcome: Outcome) -> Outcome:
    """Each part is safe to repeat, so a resumed run opens no second pull request."""
    remote, head = Remote(run.destination_git, run.config.git.remote), await run.destination_git.head()
    if head == branch.fork_commit:
        return replace(outcome, reason=f"{outcome.reason}\nThere is no change to propose.".strip())
    link = await remote.push(branch.name)
    branch = branches.save(run.journal, replace(branch, pushed_commit=head))
    build_results = description.results(run)
    new_results = [result for key, result in build_results.items() if not run.journal.has(f"described/{key}")]
    title = await description.title(run, branch)
    text = description.text(
        run, new_results or list(build_results.values()), is_first=not (branch.pr_number and new_results)
    )
    if github_api := await github.of_remote(run.directory.project_root, run.config.git):
        try:
            branch = await _open_or_update_on_github(
                github_api, branch, title, text, has_new_results=bool(new_results)
            )
        except SetupError as error:
            raise Paused(
                f"{branch.name} is pushed, but its pull request is not up to date. {error.message}",
                f"Put that right, then run `{run.record.resume_command}`.",
            ) from error
        with run.journal.transaction():
            for key in build_results:
                run.journal.mark(f"described/{key}")
            branches.save(run.journal, branch)
        note = f"Pull request: {branch.pr_url}"
        fix = f"`{run.record.resume_command}` takes up failed checks and reviews."
    else:
        branch = branches.save(run.journal, replace(branch, pr_url=link or branch.pr_url))
        note = f"Pushed {branch.name} to {remote.name}."
        fix = f"The text above is for its pull request into {branch.base}. {branch.pr_url}"
    pull_request = {
        "url": branch.pr_url or None,
        "number": branch.pr_number or None,
        "title": title,
        "text": text,
    }
    details = outcome.details | {"pull_request": pull_request}
    return replace(outcome, reason=f"{outcome.reason}\n{note}".strip(), fix=fix, details=details)


async def _open_or_update_on_github(
    github_api: github.GitHub, branch: OwnBranch, title: str, text: str, *, has_new_results: bool
) -> OwnBranch:
    if branch.pr_number and not has_new_results:
        return branch
    pull = await github_api.get(f"/pulls/{branch.pr_number}", github.Pull) if branch.pr_number else None
    was_merged_before_this_push = pull and pull.merged_at and pull.head.sha != branch.pushed_commit
    if not pull or was_merged_before_this_push:
        pull = await github_api.open_pull(branch.name, branch.base, title, text)
        return replace(branch, pr_number=pull.number, pr_url=pull.html_url)
    if pull.state != "open" and not pull.merged_at:
        raise SetupError(f"{pull.html_url} is closed, and must be reopened.")
    # The workflow reads the description, and no comment.
    await github_api.append(pull, [line for line in text.splitlines() if line.startswith("Removed-test: ")])
    path, marker = (
        f"/issues/{branch.pr_number}/comments",
        f"<!-- boss {digest(branch.pushed_commit + text)} -->",
    )
    if not any(marker in (each.body or "") for each in await github_api.pages(path, reviews.Comment)):
        await github_api.post(path, reviews.Comment, body=f"{text}\n{marker}")
    return branch
