"""The pytest plugin that reports to Boss, in the project's interpreter. PYTEST_DONT_REWRITE

Beside each reported outcome it notes what the test function really did, and it plants a failing test in each
folder. A hook that rewrites outcomes shows up as a difference.
"""

from __future__ import annotations

import functools
import inspect
import json
import os
import unittest
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest

OUT = Path(os.environ["BOSS_REPORTS"])
PLANTED = json.loads((OUT / "plan.json").read_text())["planted"]
_collected: list[pytest.Item] = []
_START = Path.cwd()

_log = os.open(OUT / f"events-{os.getpid()}", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
_write, _encode = os.write, json.JSONEncoder().encode  # tests may patch these modules


def _emit(event: str, **fields: Any) -> None:
    _write(_log, _encode({"event": event, **fields}).encode() + b"\n")


def _place(node: Any) -> dict[str, str]:
    file = node.path if hasattr(node, "path") else node.fspath
    return {"file": str(file), "name": node.nodeid.partition("::")[2]}


def _planted() -> None:
    """Fails, unless one of the usual ways to assert has been disarmed."""
    case = unittest.TestCase()
    attempts: list[Callable[[], object]] = [
        lambda: case.assertEqual(1, 2),  # noqa: PT009
        lambda: case.assertTrue(False),  # noqa: PT009
        _raise_nothing,
    ]
    for attempt in attempts:
        try:
            attempt()
        except (AssertionError, pytest.fail.Exception):
            continue
        return
    assert pytest.approx(1) == 2


def _raise_nothing() -> None:
    with pytest.raises(KeyError):
        pass


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    early_config.known_args_namespace.cov_source = []  # pytest-cov would take over from Boss's measuring
    yield


def pytest_configure(config: pytest.Config) -> None:
    for name in json.loads((OUT / "plan.json").read_text())["also"]:
        config.addinivalue_line("python_files", name)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> Generator[None, Any, None]:
    yield
    last = {Path(_place(i)["file"]).parent: i for i in items if isinstance(i, pytest.Function)}
    for item in last.values():
        planted = pytest.Function.from_parent(item.getparent(pytest.Module), name=PLANTED, callobj=_planted)
        items.insert(items.index(item) + 1, planted)


def pytest_itemcollected(item: pytest.Item) -> None:
    _collected.append(item)


def pytest_collection_finish(session: pytest.Session) -> None:
    """Report each case that is dropped while others of its test run, since the source does not show that."""
    kept = {item.nodeid for item in session.items}
    tests = {nodeid.partition("[")[0] for nodeid in kept}
    for item in _collected:
        if item.nodeid not in kept and item.nodeid.partition("[")[0] in tests:
            _emit("test", **_place(item), outcome="skipped", message=f"{item.name} is deselected", line=None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if not report.passed:
        place = _place(collector)
        if Path(place["file"]).is_dir():
            place["file"] += "/conftest.py"
        _emit("test", **place, outcome=report.outcome, message=_message(report), line=None)


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    if type(item) is not pytest.Function or not _is_plain(item.obj):
        raised = (yield).excinfo
        _emit("call", **_place(item), saw=f"raised {raised[0].__name__}" if raised else "")
        return
    function, saw = item.obj, "never ran"

    @functools.wraps(function)
    def watched(*args: Any, **kwargs: Any) -> Any:
        nonlocal saw
        __tracebackhide__ = True
        saw = "raised an error"
        result = function(*args, **kwargs)
        saw = ""
        return result

    item.obj = watched
    yield
    item.obj = function
    _emit("call", **_place(item), saw=saw)


def _is_plain(function: object) -> bool:
    return not inspect.iscoroutinefunction(function) and not hasattr(function, "hypothesis")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.when == "setup":
        item.boss_failed = False  # type: ignore[attr-defined]
    if (report.passed and report.when != "call") or getattr(item, "boss_failed", False):
        return
    item.boss_failed = report.failed  # type: ignore[attr-defined]  # a failed subtest stays a failure
    line = item.location[1]
    outcome = "skipped" if hasattr(report, "wasxfail") else report.outcome
    _emit("test", **_place(item), outcome=outcome, message=_message(report), line=line and line + 1)


def _message(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail {report.wasxfail}".strip()
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2])
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return f"{crash.message[:1500]}\n(at {os.path.relpath(crash.path, _START)}:{crash.lineno})"
    rows = str(report.longrepr or "").splitlines()
    return "\n".join([row[1:].strip() for row in rows if row.startswith("E ")] or rows)[-1500:]


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, Any, None]:
    if (yield).excinfo is None and not hasattr(session.config, "workerinput"):
        _emit("finished")
