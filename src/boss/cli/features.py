"""The FEATURE argument, which may be left out where only one fits."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from boss.cli import completion
from boss.errors import SetupError
from boss.state.run_dirs import RunDirectory, all_run_dirs, feature_dir, feature_names
from boss.system.project import find_root

F = TypeVar("F", bound=Callable[..., Any])


def feature_argument(fits: Callable[[RunDirectory], object] = bool) -> Callable[[F], F]:
    """Arguments after it must be required. `fits` picks among several features."""

    def chosen() -> str:
        root = find_root()
        names = feature_names(root)
        return _only([name for name in names if fits(feature_dir(root, name))] or names)

    return _argument("feature", "[FEATURE]", chosen)


def feature_and_stage(feature: str | None, stage: int | None) -> tuple[str, int | None]:
    """For [FEATURE] [STAGE], where a lone number is the stage unless a feature has that name."""
    names = feature_names(find_root())
    if stage is None and feature in ("1", "2", "3", "4") and feature not in names:
        return _only(names), int(feature)
    return _only(names) if feature is None else feature, stage


def stories_argument(command: F) -> F:
    """A feature, or the folder of an epic that has run."""

    def chosen() -> str:
        from boss.runs.lifecycle import read_record

        root = find_root()
        epics = [read_record(run_dir) for run_dir in all_run_dirs(root) if run_dir.kind == "epic"]
        return _only(sorted({*feature_names(root), *(record.resume_name for record in epics if record)}))

    return _argument("target", "[FOLDER|FEATURE]", chosen)(command)


def _argument(name: str, metavar: str, default: Callable[[], str]) -> Callable[[F], F]:
    def one(context: click.Context, _: click.Parameter, given: tuple[str, ...]) -> str:
        if given[1:]:
            raise click.UsageError(f"Got too many arguments, from {given[1]!r} on.")
        return given[0] if given else "" if context.resilient_parsing else default()

    # Only an argument that takes any number of values can be left out ahead of others.
    return click.argument(name, metavar=metavar, nargs=-1, callback=one, shell_complete=completion.targets)


def _only(names: list[str]) -> str:
    if not names:
        raise SetupError("There is no feature here.", 'Start one with `boss run "REQUIREMENT"`.')
    if names[1:]:
        raise SetupError("It is not clear which feature you mean.", f"Name one of: {', '.join(names)}.")
    return names[0]
