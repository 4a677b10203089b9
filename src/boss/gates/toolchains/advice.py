"""The config for a project whose tests Boss cannot work out how to run."""

import json
import re

from boss.gates import paths
from boss.gates.toolchains.base import Toolchain
from boss.gates.toolchains.temp_checkout import TempCheckout

_OWN = ("YOUR TEST COMMAND", "THE JUNIT XML THAT IT WRITES")
_STACKS = {
    r"pom\.xml": ("mvn -B test", "**/target/surefire-reports/TEST-*.xml"),
    r"build\.gradle(\.kts)?": ("./gradlew cleanTest test", "**/build/test-results/test/*.xml"),
    r"phpunit\.xml(\.dist)?": (
        "vendor/bin/phpunit --log-junit $BOSS_REPORTS/junit.xml",
        "$BOSS_REPORTS/junit.xml",
    ),
    r"Gemfile|mix\.exs|pubspec\.yaml|Package\.swift|CMakeLists\.txt|build\.sbt|.*\.sln": _OWN,
}


def config_for(checkout: TempCheckout, toolchains: list[Toolchain]) -> str:
    """Empty if nothing needs one. It lists the other toolchains too, since entries replace the search."""
    commands: dict[str, tuple[str, str]] = {}
    unowned = [
        p for p in checkout.files if paths.is_test_file(p) and not any(one.owns(p) for one in toolchains)
    ]
    for path in sorted(checkout.files, key=lambda path: path.count("/")):
        folder, name = paths.parent(path), path.rpartition("/")[2]
        for manifest, command in _STACKS.items():
            is_new = re.fullmatch(manifest, name) and not any(paths.is_under(path, f) for f in commands)
            has_tests = is_new and any(p.endswith(paths.CODE) and paths.is_under(p, folder) for p in unowned)
            if has_tests and not paths.is_sample(path):
                commands[folder] = command
    lost = [one for one in toolchains if one.unknown_runner(checkout)]
    if not commands and not lost:
        return ""
    entries = [_entry(one.folder, one.kind, _OWN if one in lost else None) for one in toolchains]
    return "\n".join([*entries, *(_entry(folder, "", command) for folder, command in commands.items())])


def _entry(folder: str, kind: str, command: tuple[str, str] | None) -> str:
    values = {"folder": folder or ".", "kind": kind}
    if command:
        values |= {"test": command[0], "junit": command[1], "coverage_report": "ITS LCOV OR COBERTURA FILE"}
    rows = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items() if value)
    return "[[gates.toolchains]]\n" + "".join(rows)
