"""Every command on a real read-only mount, and in a folder that may not be written to."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from boss.cli.main import COMMANDS
from tests.support.epics import epic_files, story
from tests.support.pipeline_rules import CONFIG, FEATURE, REQUIREMENT, pipeline_rules

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")]

# One process for all commands. An exception that the command line lets through ends it with a traceback.
DRIVER = """
import json, sys
from click.testing import CliRunner
from boss.cli.main import main
results = [CliRunner().invoke(main, args, catch_exceptions=False) for args in json.load(sys.stdin)]
print(json.dumps([(result.exit_code, result.output) for result in results]))
"""
SERVERS = {"ui", "worker"}


def commands(agent):
    """Those that only read, those that must write, and those that may stop for another reason first."""
    reading = [["status"], ["status", FEATURE], ["report", "--format", "json"], ["deferred", "epic"]]
    reading += [
        ["epic", "epic", "--dry-run"],
        ["template", "resolve", "prd.md"],
        ["stage", "check"],
        ["plugin", "list"],
    ]
    writing = [
        ["resume"],
        ["demo", "here"],
        ["init", "other"],
        ["init", "more", "--template"],
        ["install", "--host", "claude"],
    ]
    writing += [
        [*start, "--agent", agent] for start in (["run", "more"], ["build", "more"], ["epic", "epic"])
    ]
    writing += [["retro", "epic", "--agent", agent], ["report", "--output", "report.html"]]
    others = [["gate"], ["verify"], ["doctor"], ["next"], ["submit", "x"], ["stop"], ["uninstall"]]
    others += [["answer", "epic", "1", "Yes"], ["stage", "update", FEATURE, "3", "running"]]
    others += [["event", "ci", "It fails"]]
    others += [["app", verb] for verb in ("status", "start", "stop", "logs", "deploy", "rollback")]
    return reading, writing, others


@pytest.mark.parametrize(("kind", "cause"), [("mount", "read-only"), ("modes", "permission denied")])
def test_queries_answer_and_the_rest_name_the_cause(project, script, kind, cause):
    project.commit(CONFIG | epic_files([story("1")]))
    agent = script.agent(*pipeline_rules())
    assert project.boss("run", REQUIREMENT, "--agent", agent).code == 4
    reading, writing, others = commands(agent)
    everything, root = [*reading, *writing, *others], str(project.root)
    assert {args[0] for args in everything} == set(COMMANDS) - SERVERS, "Add each new command above"

    # Without capabilities, file modes bind root too.
    limits = ["--ro-bind", root, root] if kind == "mount" else ["--cap-drop", "ALL"]
    subprocess.run(["chmod", "-R", "u+w" if kind == "mount" else "a-w", root], check=True)
    done = subprocess.run(
        ["bwrap", "--dev-bind", "/", "/", *limits, "--chdir", root, sys.executable, "-c", DRIVER],
        input=json.dumps(everything),
        capture_output=True,
        text=True,
    )
    subprocess.run(["chmod", "-R", "u+w", root], check=True)

    assert done.returncode == 0, done.stderr
    for args, (code, output) in zip(everything, json.loads(done.stdout), strict=True):
        assert not re.search("Usage:|did not expect", output), (args, output)
        if args in reading:
            assert code == 0, (args, output)
        if args in writing:
            assert code != 0, (args, output)
            assert cause in output.lower(), (args, output)
