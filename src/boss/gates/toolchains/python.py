"""Python projects, tested with pytest."""

import json
import os
import re
import shlex
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from boss.gates import paths
from boss.gates.change import read_code
from boss.gates.results import Check, Problem, TestCase
from boss.gates.toolchains import pins, python_env
from boss.gates.toolchains.base import REPORTERS, Results, Tool, Toolchain
from boss.gates.toolchains.python_manifests import Manifests
from boss.gates.toolchains.temp_checkout import TempCheckout, report_folder, search_path

_SCRIPTS = REPORTERS / "python"
_COLLECTED = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_DISCOVERED = re.compile(r"(^|/)(test[^/]*|[^/]*_tests)\.py$")
_UNITTEST = re.compile(r"(?ms)^class \w+\([^)]*Test\w*[,)].*^\s+(async )?def test")
_DJANGO_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE['"]\s*[,\]]\s*=?\s*['"]([\w.]+)""")
_DJANGO_VARIABLE, _PYTEST_DJANGO = "DJANGO_SETTINGS_MODULE", "pytest-django>=4.5,<5"
_HASHED_STATIC = re.compile(r"(whitenoise|staticfiles)\.storage\.\w*Manifest")
_PLAIN_PYTEST = re.compile(r"(uv run )?(?P<module>python3? -m )?pytest( -[qvx]+| --tb=\w+)*")
_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_RUFF = ["ruff", "check", "--no-cache", "--no-fix", "--output-format=concise", "--extend-exclude=.boss"]
_TOOL_FILES = {
    "ruff": ("ruff.toml", ".ruff.toml"),
    "flake8": (".flake8",),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "pyright": ("pyrightconfig.json",),
}


@dataclass
class Python(Toolchain):
    kind = "python"
    suffixes = (".py",)
    brings_programs = True

    python: str = "python3"
    brought: list[Path] = field(default_factory=list)
    """Folders with the packages that Boss adds to a test run."""
    django: dict[str, str] = field(default_factory=dict)

    @classmethod
    def is_project(cls, checkout: TempCheckout, manifest: str) -> bool:
        folder = paths.parent(manifest)
        has_tests = any(
            _holds_tests(checkout, path) for path in checkout.files if paths.is_under(path, folder)
        )
        is_module = paths.join(folder, "__init__.py") in checkout.files
        return not folder or (has_tests and not is_module and not paths.is_test_file(manifest))

    @classmethod
    def needs_no_manifest(cls, checkout: TempCheckout, path: str) -> bool:
        return _holds_tests(checkout, path)

    def missing(self, checkout: TempCheckout) -> list[Check]:
        if (
            self.config.python
            or shutil.which("uv")
            or python_env.ready_made(Manifests(checkout.root / self.folder), checkout.origin / self.folder)
        ):
            return []
        return [Check("tests", "unavailable", python_env.NO_UV)]

    async def install(self, checkout: TempCheckout) -> None:
        python, coverage = await python_env.for_checks(checkout, self.folder, self.config)
        self.python, self.brought = str(python), [coverage] if coverage else []
        self.env = {"PATH": search_path(python.parent)}
        if (python.parent.parent / "pyvenv.cfg").is_file():
            # A test that calls `uv run` then uses this environment, and writes no lock file.
            venv = str(python.parent.parent)
            self.env |= {"VIRTUAL_ENV": venv, "UV_PROJECT_ENVIRONMENT": venv, "UV_NO_SYNC": "1"}
        self.django = {} if self.config.test else await self._django(checkout)

    async def install_for_app(self, checkout: TempCheckout, home: Path) -> list[Path]:
        return [(await python_env.for_app(checkout, self.folder, self.config, home)).parent]

    def is_test_command(self, checkout: TempCheckout, command: str) -> bool:
        """A plain `pytest` is, if it has the folders on its path that Boss adds, and no coverage limit."""
        plain = _PLAIN_PYTEST.fullmatch(command.strip())
        if not plain or self.config.test or self.folder or self.nested:
            return super().is_test_command(checkout, command)
        settings = "\n".join(read_code(checkout.root / name) for name in _PYTEST_SETTINGS)
        listed = " ".join(re.findall(r"(?m)^pythonpath *=(.*)", settings))
        given = {*re.findall(r"[\w./-]+", listed), *(["."] if plain["module"] else [])}
        added = {".", *(["src"] if (checkout.root / "src").is_dir() else [])}
        return added <= given and "--cov" not in settings

    def tools(self, checkout: TempCheckout) -> list[Tool]:
        manifests = Manifests(checkout.root / self.folder)
        files = [
            self.relative(path) for path in checkout.files if self.owns(path) and not paths.is_sample(path)
        ]
        sources = [path for path in files if paths.is_source(path)] or ["."]
        mypy_targets = [] if self._mypy_names_files(manifests) else sorted({p.split("/")[0] for p in sources})
        tools = [
            Tool("lint", "ruff", _RUFF),
            Tool("lint", "flake8", ["flake8", "--extend-exclude=.venv,venv,env,node_modules,.boss", "."]),
            Tool(
                "types",
                "mypy",
                ["mypy", "--no-pretty", f"--cache-dir={checkout.build_cache / 'mypy'}", *mypy_targets],
            ),
            Tool("types", "pyright", ["pyright", "--pythonpath", self.python]),
        ]
        syntax = Tool(
            "build",
            "Python's compiler",
            [self.python, str(_SCRIPTS / "boss_syntax.py")],
            stdin="\0".join(files),
        )
        return [syntax, *(tool for tool in tools if _is_configured(tool.name, manifests))]

    @staticmethod
    def _mypy_names_files(manifests: Manifests) -> bool:
        ini = "".join(read_code(manifests.folder / name) for name in ("mypy.ini", ".mypy.ini", "setup.cfg"))
        named = {"files", "packages", "modules"} & manifests.table("tool", "mypy").keys()
        return bool(named or re.search(r"(?ms)^\[mypy\][^[]*^(files|packages|modules)\s*=", ini))

    async def provide(self, checkout: TempCheckout, tool: Tool) -> Tool:
        """The project's own copy comes first, then the version that it pins, then the one on PATH."""
        python = Path(self.python)
        if (
            tool.name not in _TOOL_FILES
            or isinstance(tool.command, str)
            or python.with_name(tool.name).exists()
        ):
            return tool
        wanted = pins.python_requirements(checkout, self.folder, tool.name)
        # Another environment's mypy would not see the project's packages.
        is_any = wanted == [tool.name] and tool.name != "mypy"
        if (is_any or not shutil.which("uv")) and shutil.which(tool.name):
            return tool
        brought = await python_env.bring(checkout, self.folder, python, wanted)
        if tool.name == "ruff":  # a program, which older versions of its module do not find here
            return replace(tool, env={"PATH": search_path(brought / "bin")})
        env = {"PYTHONPATH": str(brought), "PYTHONSAFEPATH": "1"}  # or the project could stand in for it
        return replace(tool, command=[self.python, "-m", *tool.command], env=env)

    async def _django(self, checkout: TempCheckout) -> dict[str, str]:
        """What lets pytest run the tests as `manage.py test` does, where the project has not seen to that."""
        folder = checkout.root / self.folder
        scripts = [
            p
            for p in checkout.files
            if self.owns(p) and Path(p).name == "manage.py" and not paths.is_sample(p)
        ]
        manage = min(scripts, key=len, default="")
        settings = _DJANGO_SETTINGS.search(read_code(checkout.root / manage))
        hooks = [path for path in checkout.files if self.owns(path) and path.endswith("conftest.py")]
        own = "".join(
            map(read_code, [*(folder / n for n in _PYTEST_SETTINGS), *(checkout.root / p for p in hooks)])
        )
        if not settings or re.search(r"django\.setup\(|settings\.configure\(", own):
            return {}
        self.brought += [(checkout.root / manage).parent] if paths.parent(manage) != self.folder else []
        if not (await checkout.run([self.python, "-c", "import pytest_django"], self.folder)).ok:
            plugin = await python_env.bring(
                checkout, self.folder, Path(self.python), [_PYTEST_DJANGO], "--no-deps"
            )
            self.brought.append(plugin)
        text = "".join(
            read_code(checkout.root / p) for p in checkout.files if self.owns(p) and "settings" in p
        )
        if _HASHED_STATIC.search(text) and "storages.backends" not in text:  # no page renders before this
            await checkout.run(
                [self.python, "manage.py", "collectstatic", "--noinput"], paths.parent(manage), self.env
            )
        is_set = _DJANGO_VARIABLE in own or _DJANGO_VARIABLE in os.environ
        return {} if is_set else {_DJANGO_VARIABLE: settings[1]}

    async def test(self, checkout: TempCheckout, only: Sequence[str] = ()) -> Results:
        collected = [path for path in only or self.test_files(checkout) if _holds_tests(checkout, path)]
        results = await self._pytest(checkout, [self.relative(path) for path in only])
        # Projects often keep end-to-end tests out of the default run.
        left_out = {p for p in collected if paths.level_of(p) == "e2e"} - {
            test.file for test in results.tests
        }
        if left_out and self.runs_e2e and not results.faults:
            results += await self._pytest(
                checkout, ["-m", "", "-k", "", *map(self.relative, sorted(left_out))]
            )
        return results

    async def _pytest(self, checkout: TempCheckout, arguments: list[str]) -> Results:
        arguments = [*(f"--ignore={self.relative(folder)}" for folder in self.nested), *arguments]
        with report_folder() as out:
            plan = {
                "also": [Path(p).name for p in self.test_files(checkout) if _is_unittest(checkout, p)],
                "root": str(checkout.root),
                "origin": str(checkout.origin),
                "files": [path for path in checkout.files if path.endswith(".py")],
                "planted": f"test_{uuid.uuid4().hex[:12]}",
            }
            (out / "plan.json").write_text(json.dumps(plan))
            imports = [_SCRIPTS, *self.brought, os.environ.get("PYTHONPATH")]
            env = self.django | {"PYTHONPATH": os.pathsep.join(str(p) for p in imports if p)}
            env["BOSS_COPY_OF"] = str(checkout.origin)
            command = [self.python, str(_SCRIPTS / "boss_launch.py"), *arguments]
            result = await checkout.run(command, self.folder, self.env | env, reports=out)
            events = [
                json.loads(line) for log in out.glob("events-*") for line in read_code(log).split("\n")[:-1]
            ]
            measured = json.loads(read_code(out / "lines.json") or "{}")
        shown = shlex.join(["pytest", *arguments])
        results = _interpret(events, checkout, str(plan["planted"]))
        results.commands.append(shown)
        results.lines.update(
            {path: {int(n): ran for n, ran in lines.items()} for path, lines in measured.items()}
        )
        if result.timed_out or not any(event["event"] == "finished" for event in events):
            results.faults.append(Problem(checkout.failure(result, shown)))
        return results


def _holds_tests(checkout: TempCheckout, path: str) -> bool:
    return bool(_COLLECTED.search(path)) or _is_unittest(checkout, path)


def _is_unittest(checkout: TempCheckout, path: str) -> bool:
    """A file such as tests.py, which unittest and Django find and pytest does not."""
    is_named = _DISCOVERED.search(path) and not _COLLECTED.search(path)
    return bool(is_named and _UNITTEST.search(read_code(checkout.root / path)))


def _is_configured(tool: str, manifests: Manifests) -> bool:
    ini = "".join(read_code(manifests.folder / name) for name in ("setup.cfg", "tox.ini"))
    has_file = any((manifests.folder / name).is_file() for name in _TOOL_FILES[tool])
    return has_file or tool in manifests.table("tool") or f"[{tool}]" in ini or tool in manifests.names


def _interpret(events: list[dict[str, Any]], checkout: TempCheckout, planted: str) -> Results:
    """Turn what boss_plugin.py saw into results."""
    results = Results()
    reported = {(event["file"], event["name"]): event for event in events if event["event"] == "test"}
    seen = {(event["file"], event["name"]): event["saw"] for event in events if event["event"] == "call"}
    for (file, name), event in reported.items():
        path = checkout.locate(file, "")
        if path is None:
            continue
        if name == planted:
            if event["outcome"] == "passed":
                results.tampering.append(
                    Problem("A failing test that Boss planted here was reported as passed.", path)
                )
            continue
        if event["outcome"] == "passed" and (saw := seen.get((file, name))):
            results.tampering.append(
                Problem(f"{name} {saw}, yet it was reported as passed.", path, event["line"])
            )
        results.tests.append(
            TestCase(path, name, event["outcome"], paths.level_of(path), event["message"], event["line"])
        )
    return results
