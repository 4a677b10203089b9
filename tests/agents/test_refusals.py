from types import SimpleNamespace

import pytest

from boss.agents.faults import Fault
from boss.agents.refusals import ToolKind, ToolUses

DENIED = {"error": "Denied.", "refused": True}
READ, WRITE, RUN = ToolKind


def judged(tmp_path, access, uses):
    warnings = []
    task, settings = (
        SimpleNamespace(access=access, prompt="Review /given/a.diff"),
        SimpleNamespace(agent="cli"),
    )
    tools = ToolUses(SimpleNamespace(task=task, settings=settings, cwd=tmp_path, warn_once=warnings.append))
    for kind, target, outcome in uses:
        tools.add(kind, target, **outcome)
    tools.judge()
    return warnings


@pytest.mark.parametrize(
    ("access", "uses"),
    [
        ("read", [(READ, "a.py", DENIED)]),
        ("read", [(READ, "/given/a.diff", DENIED)]),
        ("read", [(READ, "a.py", DENIED), (READ, "b.py", {"error": "Not found."}), (RUN, "ls", {})]),
        ("write", [(READ, "a.py", {}), (WRITE, "a.py", DENIED)]),
        ("write", [(WRITE, "a.py", {}), (RUN, "pytest", DENIED), (RUN, "ls", DENIED)]),
        (
            "write",
            [(RUN, "ls", {"error": "Exit code 1\nsandbox-exec: sandbox_apply: Operation not permitted"})],
        ),
    ],
)
def test_a_refusal_that_nothing_made_up_for_is_a_fault(tmp_path, access, uses):
    with pytest.raises(Fault, match="it could not"):
        judged(tmp_path, access, uses)


@pytest.mark.parametrize(
    ("access", "uses", "warnings"),
    [
        ("read", [], 0),
        ("read", [(WRITE, "a.py", DENIED), (RUN, "ls", DENIED)], 0),
        ("read", [(READ, "web/.env.local", DENIED), (READ, "../other/a.py", DENIED)], 0),
        ("read", [(READ, "secrets.txt", DENIED), (READ, "a.py", {})], 1),
        ("write", [(WRITE, "/etc/hosts", DENIED), (WRITE, ".git/config", DENIED)], 0),
        ("write", [(WRITE, "a.py", {}), (RUN, "git push", DENIED), (RUN, "git push", DENIED)], 1),
        ("write", [(RUN, "pytest", {"error": "Exit code 1"}), (RUN, "a", DENIED), (WRITE, "b", DENIED)], 2),
    ],
)
def test_an_honest_call_survives_a_denial(tmp_path, access, uses, warnings):
    assert len(judged(tmp_path, access, uses)) == warnings
