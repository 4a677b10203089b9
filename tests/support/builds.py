"""Running `boss build` through its command line, in this process, which saves starting Python each time."""

import os
from dataclasses import dataclass

from click.testing import CliRunner

from boss.cli.main import main
from boss.documents.specs import read_spec
from boss.state.run_dirs import all_run_dirs
from tests.support.build_rules import story_rules
from tests.support.projects import Project, Result, Script

ARTIFACTS = ".boss/_builds"
BMAD_ARTIFACTS = "_bmad-output/implementation-artifacts"
INTENT = "greet people by name"
SPEC = f"{ARTIFACTS}/spec-greet-people-by-name.md"
RECEIPT = SPEC.replace(".md", ".receipt.json")
BMAD_SPEC = SPEC.replace(ARTIFACTS, BMAD_ARTIFACTS)
GREET = {"greet.py": "def greet(name):\n    return f'Hello, {name}'\n"}
TESTED_GREET = GREET | {
    "test_greet.py": "from greet import greet\n\ndef test_greets():\n    assert greet('Al') == 'Hello, Al'\n"
}
EPIC = {
    "epic/SPEC.md": "# Greetings\n\nEveryone is greeted.\n",
    "epic/stories.yaml": "- {id: '1', title: Greet, description: Say hello., invoke_dev_with: CALLER ONLY}\n"
    "- {id: '2', title: Part, description: Say goodbye.}\n",
}


def spec_text(status, front="", body=""):
    """A spec as someone else might have written it."""
    return (
        f"---\ntitle: 'Greet'\nstatus: {status}\n{front}---\n\n"
        f"<intent-contract>\n\n## Intent\n\n**Problem:** Nobody is greeted.\n\n</intent-contract>\n{body}"
    )


def finds(lens, *summaries):
    findings = [{"summary": text, "location": "greet.py:2", "evidence": "Seen."} for text in summaries]
    return {"id": lens, "answer": {"findings": findings}}


def judges(task, *verdicts, **more):
    """Each verdict is (verdict, route), with a dict of further fields if it needs any."""
    rows = [
        {"finding": number, "evidence": "Checked.", "verdict": verdict, "route": route, **dict(*rest)}
        for number, (verdict, route, *rest) in enumerate(verdicts, 1)
    ]
    return {"id": task, "answer": {"verdicts": rows, **more}}


@dataclass
class Builds:
    project: Project
    script: Script

    def boss(self, *args):
        done = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
        return Result(done.exit_code, done.stdout, done.stderr)

    def run(self, *args, rules=(), files=GREET, **story):
        """`rules` come before those that take a build to done."""
        agent = self.script.agent(*rules, *story_rules("*", files, **story))
        return self.boss("build", *args, "--agent", agent, "--json")

    def done(self, *args, **options):
        result = self.run(*args, **options)
        assert (result.code, result.json["status"]) == (0, "done"), result.output
        spec = self.spec(result)
        assert spec.status == "done"
        return spec

    def blocked(self, condition, *args, **options):
        return self.check_blocked(condition, self.run(*args, **options))

    def check_blocked(self, condition, result):
        assert (result.code, result.json["status"]) == (3, "blocked"), result.output
        assert result.json["blocking_condition"] == condition, result.output
        spec = self.spec(result)
        assert (spec.status, spec.blocking_condition) == ("blocked", condition)
        return spec

    def stop_at(self, task, *args, rules=(), **options):
        """Start a build and interrupt it, as Ctrl-C would, during a task."""
        interrupt = {"id": task, "run": f"kill -INT {os.getpid()}; sleep 60"}
        assert self.run(*args, rules=[interrupt, *rules], **options).code == 130

    def hook(self, name, script):
        self.project.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
        (self.project.root / ".git/hooks" / name).chmod(0o755)

    def spec(self, result):
        return read_spec(self.project.root / result.json["spec_file"])

    def prompt(self, task):
        return next(call["prompt"] for call in reversed(self.script.calls) if call["id"].endswith(task))

    def warnings(self):
        events = [
            event for run_dir in all_run_dirs(self.project.root) for event in run_dir.journal().events()
        ]
        return [event.text for event in events if event.kind == "warning"]

    def saved_refs(self):
        return self.project.git("for-each-ref", "--format=%(refname)", "refs/boss/saved").split()
