"""Shell completion of a command's FEATURE or FOLDER."""

import click
from click.shell_completion import CompletionItem

from boss.system.project import find_root


def targets(_: click.Context, __: click.Parameter, typed: str) -> list[CompletionItem]:
    from boss.state.run_dirs import feature_names

    features = [CompletionItem(name) for name in feature_names(find_root()) if name.startswith(typed)]
    return features or [CompletionItem(typed, type="file")]
