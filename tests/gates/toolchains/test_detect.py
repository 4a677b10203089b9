import asyncio
import shutil

import pytest

from boss.config.gates import GatesConfig
from boss.gates.readiness import missing_tools
from boss.gates.runner import run_gates
from boss.gates.toolchains.detect import detect
from boss.gates.toolchains.temp_checkout import TempCheckout
from tests.gates.corpus.cases import named, subject


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ("README.md tool.py", ""),
        ("app.py tests/test_app.py", "python:"),
        ("pyproject.toml package.json a.js", "node:"),
        ("api/pyproject.toml api/tests/test_a.py web/package.json web/a.ts", "python:api node:web"),
        ("api/requirements.txt api/a.py tests/test_a.py", "python:"),
        ("go.mod a.go testdata/x/go.mod testdata/x/a.go examples/package.json examples/a.js", "go:"),
        ("Cargo.toml crates/a/Cargo.toml crates/a/src/lib.rs", "rust:"),
    ],
)
def test_detect(folder, files, found):
    folder.write(dict.fromkeys(files.split(), '[workspace] "scripts"'))
    checkout = TempCheckout(folder.root, folder.root, folder.root, files.split(), {}, 1)
    assert " ".join(f"{one.kind}:{one.folder}" for one in detect(checkout, GatesConfig())) == found


def test_a_missing_compiler_is_known_in_advance_unless_it_is_waived(project, tmp_path, monkeypatch):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    project.commit({"go.mod": "module a\n", "a.go": "package a\n"})
    monkeypatch.setenv("PATH", str(tmp_path))
    (check,) = asyncio.run(missing_tools(["gate1"], subject(project)))
    assert (check.status, "Go is not installed" in check.detail) == ("unavailable", True)
    project.write({".boss/config.toml": '[gates.waive]\ntests = "checked elsewhere"\n'})
    assert asyncio.run(missing_tools(["gate1"], subject(project))) == []


def test_a_runner_that_boss_has_no_reporter_for_asks_for_its_command(project, tmp_path, monkeypatch):
    for name in ("git", "node"):
        (tmp_path / name).symlink_to(shutil.which("git"))  # node is only looked for
    monkeypatch.setenv("PATH", str(tmp_path))
    project.commit({"package.json": '{"devDependencies": {"jasmine": "*"}}', "test/a.test.js": ""})
    (check,) = asyncio.run(missing_tools(["gate1"], subject(project)))
    assert "no reporter for jasmine" in check.detail


def test_a_configured_tool_that_is_missing_is_unavailable(project):
    project.commit({".boss/config.toml": '[[gates.toolchains]]\nlint = "no-such-linter"\nbuild = "true"\n'})
    report = asyncio.run(run_gates(["gate0"], subject(project)))
    assert [named(report, name).status for name in ("build", "lint", "types")] == [
        "passed",
        "unavailable",
        "skipped",
    ]
    assert not report.passed
    assert [check.name for check in asyncio.run(missing_tools(["gate0", "gate1"], subject(project)))] == [
        "lint"
    ]


@pytest.mark.parametrize(
    ("entry", "gate", "found"),
    [
        ('kind = "rust"\nbuild = "RUST_LOG=1 no-such-builder build"', "gate0", ["build"]),
        ('kind = "python"\nlint = "a-linter-among-the-dependencies ."', "gate0", []),
        ('install = "./setup"\nlint = "a-linter-that-setup-brings"', "gate0", []),
        ('lint = "cd web && true"', "gate0", []),
        ('lint = "no-such-linter"', "gate1", []),
    ],
)
def test_configured_programs_are_looked_for_even_before_there_is_a_repository(folder, entry, gate, found):
    folder.write({".boss/config.toml": f"[[gates.toolchains]]\n{entry}\n"})
    assert [check.name for check in asyncio.run(missing_tools([gate], subject(folder)))] == found
