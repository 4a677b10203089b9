"""Releasing a commit outside a run, with no agent."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec

from boss.config.load import load_config
from boss.deploy import launch, lookup, releases
from boss.deploy.apps import App
from boss.deploy.delivery import deliver
from boss.errors import Failed, SetupError
from boss.gates import receipt, waivers
from boss.gates.runner import NUMBERED_GATES, run_gates
from boss.gates.subject import GateSubject
from boss.pipeline import code_changes
from boss.pipeline.release_candidate import candidate_of
from boss.plugins.manifest import SECURITY_AUDIT
from boss.state.delivery import Delivery
from boss.state.run_dirs import RunDirectory
from boss.system.git import Git

_SET_START = "Set `start` under [deploy] in .boss/config.toml."


async def deploy(app: App, removed: Sequence[str], on_note: Callable[[str], None]) -> tuple[str, Delivery]:
    """Judge HEAD by the gates of the app's last run, and deliver it. Returns that commit too."""
    git, delivered = Git(app.project), lookup.last_delivery(app)
    commit = await git.resolve("HEAD") if git.is_repository() else None
    if not commit:
        raise SetupError("There is no commit to release.", "Commit the app to git first.")
    subject, feature = _subject(app, commit), delivered.feature if delivered else ""
    config, chosen = subject.config, subject.launch
    assert chosen
    if not delivered and not launch.is_fully_configured(config.deploy):
        raise SetupError("Boss knows no command that starts the app.", _SET_START)
    waivers.check_names(config, app.project)
    if chosen.target != "local" and (edited := await code_changes.uncommitted_edits_message(git)):
        raise SetupError(edited, "Commit or stash them.")
    run_dir = (
        RunDirectory(app.project, "feature", feature)
        if feature
        else RunDirectory(app.project, "build", app.name)
    )
    if not releases.is_serving(app, commit, chosen, config.deploy):
        last = receipt.read(run_dir) if feature else None
        judged = replace(
            subject,
            base=await git.resolve(last.base) if last and last.base else None,
            removable_tests=[*removed, *(last.removable_tests if last else ())],
            sample_data=last.sample_data if last else "",
            missing_browser_blocks=False,
            audit_was_requested=bool(last and last.audit_was_requested),
            has_spec=False,
            on_note=on_note,
        )
        names = [gate.name for gate in last.results] if last else [*NUMBERED_GATES, SECURITY_AUDIT]
        on_note(f"Judging {commit[:12]} by {', '.join(names)}.")
        if not (report := await run_gates(names, judged)).passed:
            raise Failed(
                f"{commit[:12]} did not pass the gates, so nothing was changed:\n{report.evidence(5)}",
                "Mend that and commit, then run `boss app deploy` again.",
            )
    return commit, await deliver(run_dir, candidate_of(subject, feature))


async def start(app: App) -> list[str]:
    """Start the last release. With none on this machine, the last delivery's commit is released first."""
    if (current := app.state().current) and current.number:
        await releases.start(app)
        return []
    delivered, git = lookup.last_delivery(app), Git(app.project)
    commit = await git.resolve(delivered.commit) if delivered and delivered.feature else None
    if not delivered or not commit:
        raise SetupError("No release of the app has passed the gates.", "Make one with `boss app deploy`.")
    chosen = candidate_of(_subject(app, commit), delivered.feature)
    if chosen.launch.target == "package" or not chosen.launch.start:
        raise SetupError("Boss knows no command that starts the app as a server.", _SET_START)
    local = msgspec.structs.replace(chosen.launch, target="local")
    return await releases.release(app, replace(chosen, launch=local))


def _subject(app: App, commit: str) -> GateSubject:
    config, delivered = load_config(app.project).for_app(app.name), lookup.last_delivery(app)
    chosen = launch.with_config(delivered.launch if delivered else None, config.deploy)
    return GateSubject(Git(app.project), config, app.project, launch=chosen, revision=commit)
