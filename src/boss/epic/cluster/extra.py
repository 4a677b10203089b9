"""The way in for code that must also work without the `cluster` extra."""

import importlib.util

from boss.epic.dispatch import Dispatcher, build_locally
from boss.epic.requests import Cluster
from boss.errors import SetupError


def require_extra() -> None:
    if not importlib.util.find_spec("temporalio"):
        raise SetupError(
            "Stories on other machines need Boss's `cluster` extra, which is not installed.",
            "Install Boss with that extra: in its folder, run `uv tool install '.[cluster]'`.",
        )


def dispatcher_for(cluster: Cluster | None) -> Dispatcher:
    if cluster is None:
        return build_locally
    require_extra()
    from boss.epic.cluster.coordinator import Coordinator

    return Coordinator(cluster).dispatch
