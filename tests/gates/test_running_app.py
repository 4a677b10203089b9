"""gate2, and `boss verify`."""

import asyncio
import json
import os
import re
import shlex
import shutil
import sys
from types import SimpleNamespace

import pytest

from boss.deploy.launch import Launch
from boss.gates.app_checkout import app_checkout
from boss.gates.performance import pages
from boss.gates.results import Check
from tests.gates.corpus.cases import subject
from tests.support.apps import released
from tests.support.loopback import put_on_path
from tests.support.pipeline_rules import CONFIG, FEATURE, FOLDER, REQUIREMENT, pipeline_rules, run_pipeline
from tests.support.projects import Project
from tests.support.tested_projects import TINY_TOOLCHAIN

APP = """\
import itertools, os, time
from http.server import BaseHTTPRequestHandler, HTTPServer

numbers = itertools.count(1)

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        number = next(numbers)
        self.send_response({status})
        self.send_header("Content-Type", "{kind}")
        self.end_headers()
        self.wfile.write({body!r}.encode())

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
PAGE = '<!doctype html><html lang="en"><title>Hi</title><body style="background:#fff;color:{}"><p>Hello</p>'


def gate2(project, status="200", kind="text/plain", body="ok", config=""):
    start = json.dumps(f"{shlex.quote(sys.executable)} app.py")
    app = APP.format(status=status, kind=kind, body=body)
    project.commit({"app.py": app, ".boss/config.toml": f"[deploy]\nstart = {start}\n{config}"})
    checks = project.boss("gate", "gate2", "--json").json["gates"][0]["checks"]
    return {check["name"]: check["status"] for check in checks}, json.dumps(checks)


def test_a_quick_api_passes_and_its_page_checks_are_skipped(project):
    statuses, details = gate2(project)
    assert statuses == {
        "health": "passed",
        "latency": "passed",
        "lighthouse": "skipped",
        "contrast": "skipped",
    }
    assert "over 200 requests" in details


@pytest.mark.parametrize(
    "status", ["200 if number % 20 else time.sleep(0.55) or 200", "200 if number < 50 else 500"]
)
def test_an_app_that_is_sometimes_slow_or_wrong_fails(project, status):
    statuses, _ = gate2(project, status=status)
    assert (statuses["health"], statuses["latency"]) == ("passed", "failed")


def test_an_app_that_never_answers_2xx_fails(project):
    assert gate2(project, status="500", config="timeout_s = 2")[0]["health"] == "failed"


def test_without_a_start_command_the_gate_is_unavailable(project):
    result = project.boss("gate", "gate2")
    assert result.code == 1
    assert "unavailable health" in result.stdout


@pytest.mark.slow
def test_the_app_finds_the_programs_of_every_toolchain(project):
    project.commit(
        {
            ".gitignore": "node_modules\n",
            "requirements.txt": "six\n",
            "app.py": "import six\n" + APP.format(status="200", kind="text/plain", body="ok"),
            "web/package.json": '{"scripts": {}}',
            "web/index.js": "",
            ".boss/config.toml": '[deploy]\nbuild = "bundle-it && python -m pip -V"\n'
            'start = "python app.py"\n',
        }
    )
    project.write({"web/node_modules/.bin/bundle-it": "#!/bin/sh\n"})
    (project.root / "web/node_modules/.bin/bundle-it").chmod(0o755)
    result = project.boss("gate", "gate2")
    assert result.code == 0, result.output
    assert released(project).status_code == 200


def test_a_trial_start_is_far_from_real_data_and_shows_what_it_leaves(project):
    project.commit({".gitignore": "*.db\n"})
    project.write({"shop.db": "real rows", "new.txt": ""})

    async def start():
        async with app_checkout(subject(project), Launch()) as copy:
            done = await copy.site.run("test ! -e shop.db && echo x | tee shop.db README.md app.log", "")
        return done.code, copy.left_behind

    assert asyncio.run(start()) == (0, ["README.md", "app.log"])
    assert (project.read("shop.db"), project.git("status", "--porcelain")) == ("real rows", "?? new.txt")


@pytest.fixture
def no_lighthouse(monkeypatch):
    monkeypatch.setenv(
        "PATH", ":".join(p for p in os.environ["PATH"].split(":") if not shutil.which("lighthouse", path=p))
    )


@pytest.mark.slow
@pytest.mark.usefixtures("no_lighthouse")
def test_a_run_with_pages_asks_for_lighthouse_before_it_builds(project, script):
    project.write({".boss/config.toml": TINY_TOOLCHAIN})
    result = project.boss(
        "run", REQUIREMENT, "--roles", "full", "--quick", "--agent", script.agent(*pipeline_rules())
    )
    assert result.code == 2
    assert "npm install -g lighthouse" in result.output
    assert not any("story" in name for name in script.ids)

    project.write(CONFIG)
    resumed = project.boss("resume", "--accept-policy")
    assert resumed.code == 0, resumed.output


@pytest.mark.usefixtures("no_lighthouse")
def test_a_page_without_lighthouse_is_unavailable_until_waived(project):
    statuses, details = gate2(project, kind="text/html")
    assert (statuses["lighthouse"], statuses["contrast"]) == ("unavailable", "unavailable")
    assert "npm install -g lighthouse" in details
    waivers = '[gates.waive]\nlighthouse = "no browser"\ncontrast = "no browser"\n'
    assert gate2(project, kind="text/html", config=waivers)[0]["contrast"] == "skipped"


@pytest.mark.parametrize(("load", "slowdowns"), [(0.5, [4, 4]), (2, [4, 2]), (9, [4, 1])])
def test_a_low_score_is_measured_again_for_the_machine_s_load(monkeypatch, load, slowdowns):
    seen = []

    async def audit(url, slowdown):
        seen.append(slowdown)
        return [Check("lighthouse", "failed", "Slow.")]

    monkeypatch.setattr(pages, "_audit", audit)
    monkeypatch.setattr(pages, "what_is_missing", str)
    monkeypatch.setattr(os, "getloadavg", lambda: [load * os.cpu_count()] * 3)
    app = SimpleNamespace(home=SimpleNamespace(ok=True, is_page=True), home_url="")
    asyncio.run(pages.checks(app, expected=True))
    assert seen == slowdowns


@pytest.mark.browser
@pytest.mark.parametrize(("color", "contrast"), [("#111", "passed"), ("#ccc", "failed")])
def test_lighthouse_judges_a_page(project, monkeypatch, tmp_path, color, contrast):
    put_on_path(monkeypatch, "lighthouse/node_modules/.bin/lighthouse", tmp_path)
    statuses, details = gate2(project, kind="text/html", body=PAGE.format(color))
    # The score itself depends on how busy the machine is.
    score = int(re.search(r"performance score is (\d+)", details)[1])
    assert 1 < score <= 100
    assert (statuses["lighthouse"], statuses["contrast"]) == ("passed" if score >= 80 else "failed", contrast)


@pytest.mark.slow
def test_verify_repeats_the_checks_in_a_fresh_clone(project, script, tmp_path):
    assert run_pipeline(project, script).code == 0
    project.git("clone", "--quiet", ".", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    broken = clone.commit({"greeting.py": "def greet(name):\n    return ''\n"})

    held = clone.boss("verify", FEATURE, "--json")
    assert (held.code, [gate["name"] for gate in held.json["gates"]]) == (0, ["gate0", "gate1", "gate2"]), (
        held.output
    )

    forged = json.loads(clone.read(f"{FOLDER}/receipt.json")) | {"commit": broken}
    clone.commit({f"{FOLDER}/receipt.json": json.dumps(forged)})
    lapsed = clone.boss("verify", FEATURE, "--json")
    assert lapsed.code == 1
    assert {"gate1 tests", "gate1 criteria"} <= set(lapsed.json["lapsed"])
