"""gate2: Boss starts the application, and measures only that."""

from boss.deploy import launch, local
from boss.deploy.shell import LaunchFailed
from boss.gates import table
from boss.gates.app_checkout import app_checkout
from boss.gates.performance import latency, pages
from boss.gates.results import Check, Status
from boss.gates.subject import Subject


def missing(subject: Subject) -> list[Check]:
    """For a product that will have pages."""
    chosen = launch.effective(None, subject.config.deploy)
    lack = pages.what_is_missing() if _is_served(chosen) else ""
    return [Check(name, "unavailable", lack) for name in pages.CHECKS if lack]


def _is_served(chosen: launch.Launch) -> bool:
    return chosen.target == "local" or (chosen.target == "command" and bool(chosen.start))


async def checks(subject: Subject) -> list[Check]:
    waived = subject.config.gates.waive
    proposed = subject.launch or (launch.saved(subject.feature) if subject.feature else None)
    chosen = launch.effective(proposed, subject.config.deploy)
    if not _is_served(chosen):
        return _all("skipped", f"The {chosen.target} target has no server that Boss starts.")
    if not chosen.start:
        return _all("unavailable", "Boss does not know how to start the app. Set `start` under [deploy].")
    try:
        async with (
            app_checkout(subject, chosen) as copy,
            local.trial(copy.site.environment, chosen, subject.config.deploy, copy.variables) as app,
        ):
            commands = [command for command in (chosen.build, chosen.start) if command]
            found = [
                Check("health", "passed", f"{chosen.health} answers {app.health.summary}.", [], commands)
            ]
            found.append(_waived("latency") if "latency" in waived else await latency.check(app))
            if all(name in waived for name in pages.CHECKS):
                return [*found, *map(_waived, pages.CHECKS)]
            return [*found, *await pages.checks(app, expected=chosen.serves_pages)]
    except LaunchFailed as failure:
        health = Check("health", "unavailable" if failure.missing_program else "failed", failure.message)
        return [health, *_all("skipped", "The app did not start.")[1:]]


def _all(status: Status, detail: str) -> list[Check]:
    return [Check(name, status, detail) for name in table.names_of("gate2")]


def _waived(name: str) -> Check:
    return Check(name, "skipped", "Waived.", waived=True)
