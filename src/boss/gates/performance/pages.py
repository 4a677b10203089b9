"""`lighthouse` and `contrast`: the front page in a real browser."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from boss.deploy.local import Server
from boss.gates.results import Check, Problem, Status
from boss.system.environment import UserEnvironment

CHECKS = ("lighthouse", "contrast")
MINIMUM_SCORE = 80
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_MAC_BROWSERS = [
    os.path.expanduser(f"{folder}/{name}.app/Contents/MacOS/{name}")  # noqa: PTH111 (may have no home)
    for folder in ("/Applications", "~/Applications")
    for name in ("Google Chrome", "Chromium", "Microsoft Edge")
]
_FLAGS = "--headless --disable-gpu --disable-quic --disable-background-networking --disable-component-update"
_WAIVE = 'or waive `lighthouse` and `contrast` under [gates.waive], as in `lighthouse = "no browser here"`.'
_PHONE_SLOWDOWN = 4  # Lighthouse's default
_DEADLINE_S = 300


class _Scored(msgspec.Struct):
    score: float | None = None
    details: dict[str, Any] = {}


class _Report(msgspec.Struct):
    categories: dict[str, _Scored]
    audits: dict[str, _Scored]


def what_is_missing() -> str:
    """Empty if the checks can run."""
    if not shutil.which("lighthouse"):
        return f"Lighthouse is missing. Install it with `npm install -g lighthouse`, {_WAIVE}"
    if not find_browser():
        return f"No browser was found. Install Chrome or Chromium, or set CHROME_PATH, {_WAIVE}"
    return ""


def find_browser() -> str | None:
    return next(
        filter(None, map(shutil.which, (os.environ.get("CHROME_PATH", ""), *_BROWSERS, *_MAC_BROWSERS))), None
    )


async def checks(app: Server, *, expected: bool) -> list[Check]:
    if not (app.home.ok and app.home.is_page):
        if expected:
            return _both(
                "failed", f"The app should serve a page at /, which gives {app.home.summary} and no HTML."
            )
        return _both("skipped", "The app serves no page at /.")
    if missing := what_is_missing():
        return _both("unavailable", missing)
    first = await _audit(app.home_url, _PHONE_SLOWDOWN)
    # A busy machine only ever lowers the score, so a low one is measured again. One with more work than
    # cores is slow already, and Lighthouse must not slow it down as much.
    overload = max(1, os.getloadavg()[0] / (os.cpu_count() or 1))
    return await _audit(app.home_url, max(1, _PHONE_SLOWDOWN / overload)) if first[0].blocks else first


async def _audit(url: str, slowdown: float) -> list[Check]:
    flags = _FLAGS + (" --no-sandbox" if os.geteuid() == 0 else "")
    with tempfile.TemporaryDirectory(prefix="boss-lighthouse-") as folder:
        output = Path(folder, "report.json")
        options = ["--quiet", "--no-enable-error-reporting", "--only-categories=performance,accessibility"]
        result = await UserEnvironment(Path(folder)).run(
            [
                "lighthouse",
                url,
                *options,
                f"--throttling.cpuSlowdownMultiplier={slowdown:g}",
                "--output=json",
                f"--output-path={output}",
                f"--chrome-flags={flags}",
            ],
            timeout_s=_DEADLINE_S,
            env={"CHROME_PATH": find_browser() or ""},
        )
        if not result.ok:
            return _both("unavailable", f"Lighthouse gave no report: {result.tail(600)} Mend that, {_WAIVE}")
        report = msgspec.json.decode(output.read_bytes(), type=_Report)
    return [_performance(report.categories["performance"]), _contrast(report.audits["color-contrast"])]


def _performance(category: _Scored) -> Check:
    if category.score is None:
        return Check("lighthouse", "unavailable", "Lighthouse could not score the front page.")
    score = round(category.score * 100)
    detail = f"The front page's performance score is {score}; it needs {MINIMUM_SCORE}."
    return Check("lighthouse", "passed" if score >= MINIMUM_SCORE else "failed", detail)


def _contrast(audit: _Scored) -> Check:
    if audit.score is None:
        return Check("contrast", "skipped", "Lighthouse found no text whose contrast it could measure.")
    nodes = [item.get("node", {}) for item in audit.details.get("items", [])]
    problems = [
        Problem(f"{node.get('selector')}: {' '.join(node.get('explanation', '').split())}") for node in nodes
    ]
    if audit.score < 1:
        return Check("contrast", "failed", "Text on the front page has too little contrast.", problems)
    return Check("contrast", "passed", "No text on the front page has too little contrast.")


def _both(status: Status, detail: str) -> list[Check]:
    return [Check(name, status, detail) for name in CHECKS]
