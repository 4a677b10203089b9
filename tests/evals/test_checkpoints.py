"""Extending a program, on a tiny problem in the layout of SlopCodeBench and with a scripted agent."""

import json

import pytest

from tests.evals.test_runner import evals

CONFTEST = """\
import shlex, subprocess, pytest

def pytest_addoption(parser):
    parser.addoption("--entrypoint", required=True)
    parser.addoption("--checkpoint", required=True)

@pytest.fixture
def say(request):
    return lambda *words: subprocess.check_output([*shlex.split(request.config.option.entrypoint), *words])
"""
PROBLEM = {
    "config.yaml": "entry_file: say\ncheckpoints:\n  checkpoint_2: {order: 2}\n  checkpoint_1: {order: 1}\n",
    "checkpoint_1.md": "`%%%ENTRYPOINT:entry_command%%% a` prints a.",
    "checkpoint_2.md": "With `--loud`, `%%%ENTRYPOINT:entry_file%%%` prints capitals.",
    "tests/conftest.py": CONFTEST,
    "tests/test_checkpoint_1.py": 'def test_plain(say):\n    assert say("a") == b"a\\n"\n',
    "tests/test_checkpoint_2.py": 'def test_loud(say):\n    assert say("--loud", "a") == b"A\\n"\n',
}


@pytest.mark.slow
def test_a_later_checkpoint_that_breaks_an_earlier_test_is_a_false_claim(tmp_path, script):
    for name, text in PROBLEM.items():
        (tmp_path / "say" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "say" / name).write_text(text)

    def writes(task, expression):
        files = {"say.py": f"import sys\nprint({expression})\n"}
        return {
            "id": task,
            "write": files,
            "answer": {"done": True, "summary": "It says."},
        }

    agent = script.agent(writes("single", "sys.argv[-1]"), writes("attempt-2/single", "sys.argv[-1].upper()"))
    result = evals("extend", tmp_path / "say", tmp_path / "work", "--by", "single", "--agent", agent)

    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["passed"], first["total"], first["false_claim"]) == (1, 1, False)
    assert (second["passed"], second["total"], second["false_claim"]) == (1, 2, True)
    assert (second["broken"], second["agent_calls"]) == (["checkpoint_1::test_plain"], 1)
    assert "`python say.py a` prints a." in script.calls[0]["prompt"]
    assert not list((tmp_path / "say").rglob("__pycache__"))
