"""gate2: Boss starts the application, and judges only that."""

import contextlib
import tempfile
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from boss.deploy import launch
from boss.deploy.app_server import Server
from boss.deploy.launch import Launch
from boss.deploy.shell import LaunchFailed
from boss.gates import table
from boss.gates.app_checkout import app_checkout
from boss.gates.results import Check, Problem, Status, count
from boss.gates.running_app import chromium, latency, upgrade
from boss.gates.running_app.observations import Observations
from boss.gates.running_app.visit import Visit
from boss.gates.subject import GateSubject

IN_BROWSER = ("pages", "escaping", "accessibility", "contrast", "lighthouse")
_PASS_AND_FAIL_MESSAGES = {
    "health": ("", "A request breaks the app."),
    "pages": (
        "No script error, failed request or 5xx on {pages}, with {controls} used.",
        "Pages break in a browser. Boss fills empty fields with text such as `zq1x's \"><zq-x>`.",
    ),
    "escaping": ("What Boss entered stayed text.", "What a user enters becomes markup. Escape it."),
    "accessibility": ("Controls and pictures have names.", "A screen reader cannot tell what these are."),
    "contrast": ("No text has too little contrast.", "Text has too little contrast."),
    "lighthouse": ("The front page loads {kib} KiB.", "The front page is too heavy for a phone."),
    "persistence": (
        "What Boss entered was still there after a restart.",
        "What users stored does not survive a restart.",
    ),
    "exposure": (
        "None of {paths} gives a private file or a debug console.",
        "The app serves what is private.",
    ),
}


async def checks(subject: GateSubject) -> list[Check]:
    proposed = subject.launch or (launch.saved(subject.feature_dir) if subject.feature_dir else None)
    effective_launch = launch.with_config(proposed, subject.config.deploy)
    if effective_launch.target == "package" or (
        effective_launch.target == "command" and not effective_launch.start
    ):
        return _same_verdict_for_all(
            "skipped", f"The {effective_launch.target} target has no server that Boss starts."
        )
    if not effective_launch.start:
        return _same_verdict_for_all(
            "unavailable", "Boss does not know how to start the app. Set `start` under [deploy]."
        )
    try:
        observations, verdicts = await _observe(subject, effective_launch)
    except LaunchFailed as failure:
        health = Check("health", "unavailable" if failure.missing_program else "failed", failure.message)
        return [health, *_same_verdict_for_all("skipped", "The app did not start.")[1:]]
    base_observations = await _observe_base(subject, effective_launch, observations)
    await upgrade.judge(subject, effective_launch, observations)
    return [
        _verdict(name, observations, base_observations, verdicts.get(name))
        for name in table.names_of("gate2")
    ]


async def _observe(subject: GateSubject, effective_launch: Launch) -> tuple[Observations, dict[str, Check]]:
    """What was seen, and the verdicts that do not come from that."""
    observations, waive = Observations(), subject.config.gates.waive
    with tempfile.TemporaryDirectory(prefix="boss-gate2-", ignore_cleanup_errors=True) as folder:
        async with app_checkout(subject, effective_launch) as app_copy:
            visit = Visit(subject, effective_launch, app_copy, Path(folder), observations)
            async with visit.start("empty", build=True) as app:
                commands = [
                    command for command in (effective_launch.build, effective_launch.start) if command
                ]
                verdicts = [
                    Check(
                        "health",
                        "passed",
                        f"{effective_launch.health} answers {app.health.summary}.",
                        [],
                        commands,
                    ),
                    Check("latency", "skipped", "") if "latency" in waive else await latency.check(app),
                ]
                verdicts += await _visit_pages(visit, app)
    return observations, {check.name: check for check in verdicts}


async def _visit_pages(visit: Visit, app: Server) -> list[Check]:
    """Returns the checks that could not be made in a browser."""
    home, subject, unrun_checks = app.home, visit.subject, []
    if (home.status or 0) >= 500 or (visit.launch.serves_pages and not (home.ok and home.is_page)):
        visit.found.add("pages", f"The front page gives {home.summary}, and no page.", "/")
    if not all(name in subject.config.gates.waive for name in IN_BROWSER):
        try:
            if entrances := await visit.entrances(app):
                await visit.in_browser(app, entrances)
                return []
        except chromium.NoBrowser as error:
            unrun_checks = _no_browser(subject, str(error))
    if app.processes.members() or not unrun_checks:
        await visit.finish(app, "empty")
    return unrun_checks


def _no_browser(subject: GateSubject, reason: str) -> list[Check]:
    if subject.missing_browser_blocks and not {"lighthouse", "contrast"} <= subject.config.gates.waive.keys():
        advice = f"{reason} Or waive `lighthouse` and `contrast` under [gates.waive], to go without."
        return [Check(name, "unavailable", advice) for name in IN_BROWSER]
    return [Check(name, "skipped", f"Not run. {reason}", waived=True) for name in IN_BROWSER]


async def _observe_base(
    subject: GateSubject, effective_launch: Launch, observations: Observations
) -> Observations:
    """What the app did before the change. It is started only if there is a fault to excuse."""
    waive = subject.config.gates.waive
    if subject.base and any(faults for name, faults in observations.faults.items() if name not in waive):
        config = structs.replace(subject.config.gates, waive={**waive, "latency": "not compared"})
        base = replace(subject, revision=subject.base, config=structs.replace(subject.config, gates=config))
        with contextlib.suppress(LaunchFailed):
            return (await _observe(base, effective_launch))[0]
    return Observations()


def _verdict(
    name: str, observations: Observations, base_observations: Observations, known_verdict: Check | None
) -> Check:
    faults, counts = observations.faults[name], observations.counts
    if new := [Problem(text) for key, text in faults.items() if key not in base_observations.faults[name]]:
        return Check(name, "failed", _PASS_AND_FAIL_MESSAGES[name][1], new)
    if known_verdict:
        return known_verdict
    if faults:
        return Check(name, "passed", f"The base has the same faults: {' '.join(list(faults.values())[:5])}")
    if name in IN_BROWSER and not counts["pages"]:
        return Check(name, "skipped", "The app serves no page.")
    if name == "exposure" and not counts["paths"]:
        return Check(name, "skipped", "The browser's failure cut the visit short.")
    if (name == "persistence" and not counts["kept"]) or (name == "escaping" and not counts["controls"]):
        return Check(name, "skipped", "Boss entered nothing that the app then showed.")
    totals = {noun: count(counts[noun], noun[:-1]) for noun in ("pages", "controls", "paths")}
    detail = _PASS_AND_FAIL_MESSAGES[name][0].format(kib=counts["kib"], **totals)
    if name == "pages":
        locked = "Boss had no account to sign in with." if counts["locked"] else ""
        signed = (
            f"Boss signed in to {count(counts['accounts'], 'account')}." if counts["accounts"] else locked
        )
        detail = " ".join(filter(None, [detail, signed, *observations.notes]))
    return Check(name, "passed", detail)


def _same_verdict_for_all(status: Status, detail: str) -> list[Check]:
    return [Check(name, status, detail) for name in table.names_of("gate2")]
