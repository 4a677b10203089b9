"""Scripted-agent rules that take a requirement to a small, real, tested server. A script, not a model."""

import re
import shlex
import sys
from pathlib import Path

from boss.pipeline import templates
from tests.support.build_rules import story_rules, work_answer
from tests.support.tested_projects import TINY_TOOLCHAIN

REQUIREMENT = "a greeting service"
FEATURE = "a-greeting-service"
FOLDER = f".boss/{FEATURE}"
_WAIVE = "[gates.waive]\n"
NO_BROWSER = f'{_WAIVE}lighthouse = "no browser"\ncontrast = "no browser"\n'
"""With these waivers, a machine with no browser gets no warning."""
CONFIG = {".boss/config.toml": NO_BROWSER + TINY_TOOLCHAIN}
"""Write this into the project first. Put further tables before it."""

START = f"{shlex.quote(sys.executable)} -S -c 'import server; server.make().serve_forever()'"
GREETING = {
    ".gitignore": "__pycache__/\n",
    "greeting.py": "def greet(name):\n    return f\"Hello, {name or 'world'}!\"\n",
    "tests/test_greeting.py": (
        "from greeting import greet\n\n\n"
        'def test_greets_by_name():\n    assert greet("Ada") == "Hello, Ada!"\n\n\n'
        'def test_greets_the_world():\n    assert greet("") == "Hello, world!"\n'
    ),
}
SERVER = {
    "server.py": """\
import os
from http.server import BaseHTTPRequestHandler, HTTPServer

from greeting import greet


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(greet(self.path[1:]).encode())


def make(port=None):
    return HTTPServer(("127.0.0.1", int(os.environ["PORT"]) if port is None else port), Handler)
""",
    "tests/e2e/test_server.py": """\
import socket

from server import make


def test_serves_the_greeting():
    with make(0) as server, socket.create_connection(server.server_address) as client:
        client.sendall(b"GET /Ada HTTP/1.0\\r\\n\\r\\n")
        server.handle_request()
        assert client.makefile("rb").read().endswith(b"Hello, Ada!")
""",
}
PROOFS = {
    "AC-1.1": ["tests/test_greeting.py::test_greets_by_name"],
    "AC-2.1": ["tests/e2e/test_server.py::test_serves_the_greeting"],
}
STORIES = [
    {"id": "1", "title": "Greet", "description": "Greet by name.", "role": "backend"}
    | {"depends_on": [], "criteria": ["AC-1.1"]},
    {"id": "2", "title": "Serve", "description": "Serve the greeting.", "role": "frontend"}
    | {"depends_on": ["1"], "criteria": ["AC-2.1"]},
]


def document(artifact, language="en"):
    """The built-in template with every placeholder filled."""
    template = templates.load(artifact, Path("/nonexistent"), language)
    text = re.sub(r"\{\{\w+\}\}", "text", template.replace("{{SUMMARY}}", f"The gist of {artifact}."))
    return re.sub(r"^- AC-1\.1.*$", r"\g<0>\n- AC-2.1: It is served.", text, flags=re.MULTILINE)


def answers(language="en"):
    """A sound answer to each document's task, by the task's name."""
    extra = {
        "prd": {"title": "Greetings", "has_ui": True},
        "architecture": {},
        "ui-spec": {"color_pairs": [{"use": "body", "text": "#111111", "background": "#ffffff"}]},
        "tech-review": {"verdict": "approved", "objections": []},
        "tasks": {"stories": STORIES},
        "qa-report": {"bugs": [], "criteria": []},
        "deploy-report": {"launch": {"target": "local", "start": START, "health": "/"}},
    }
    return {name: {"document": document(f"{name}.md", language), **more} for name, more in extra.items()}


def rule(pattern, name, **changes):
    """A rule that answers the tasks matching `pattern` as `name` is answered, with some fields changed."""
    return {"id": pattern, "answer": answers()[name] | changes}


def pipeline_rules(language="en"):
    """Put rules of your own first to overrule these. Ids: plan-N/prd, story-1/plan, release-N/qa-report."""
    return [
        *story_rules("*story-1/", GREETING, proofs={"AC-1.1": PROOFS["AC-1.1"]}),
        *story_rules("*story-2/", SERVER, proofs={"AC-2.1": PROOFS["AC-2.1"]}),
        *({"id": f"*/{name}*", "answer": answer} for name, answer in answers(language).items()),
    ]


PLAN = {
    "title": "Greetings",
    "has_ui": True,
    "will_build": ["Greetings by name."],
    "left_out": ["Farewells."],
    "assumptions": ["Names are short."],
    "questions": [{"text": "Which language?", "default": "English"}],
    "first_steps": ["Open it."],
    **{name.replace("-", "_"): document(f"{name}.md") for name in ("prd", "architecture", "ui-spec")},
    "launch": {"target": "local", "start": START, "health": "/"},
    "sample_data": 'echo "ada, in $(basename "$DATA_DIR")"',
}


def auto_rules():
    """For `--roles auto`. Ids: plan-1/plan, plan-1/tech-review, story-1/implement, release-1/code-review."""
    files = GREETING | SERVER
    return [
        {"id": "*plan-*/plan", "answer": PLAN},
        {"id": "story-1/implement", "write": files, "answer": work_answer(files, PROOFS)},
        {"id": "*/code-review", "answer": {"findings": []}},
        *pipeline_rules(),
    ]


def run_pipeline(project, script, *arguments, rules=(), config=""):
    """`boss run --quick --json --roles full` on REQUIREMENT, with `rules` before the sound ones."""
    config = config.replace(_WAIVE, NO_BROWSER) if _WAIVE in config else config + NO_BROWSER
    project.write({".boss/config.toml": config + TINY_TOOLCHAIN})
    agent = script.agent(*rules, *pipeline_rules())
    return project.boss(
        "run", REQUIREMENT, "--quick", "--json", "--roles", "full", "--agent", agent, *arguments
    )
