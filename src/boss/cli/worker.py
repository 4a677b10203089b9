"""`boss worker`."""

import asyncio
import contextlib
import signal
import time

import click

from boss.cli import clustering
from boss.cli.output import say
from boss.cli.run_commands import agent_option
from boss.errors import SetupError
from boss.system.project import find_root


@click.command("worker")
@click.option("--temporal", "address", metavar="ADDRESS", required=True, help="The Temporal server.")
@click.option(
    "--remote",
    "remotes",
    metavar="NAME|URL",
    required=True,
    multiple=True,
    help="Build stories that come through this git remote, and no others. Repeats.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    default=1,
    metavar="N",
    help="Build up to N stories at once. Default: 1.",
)
@click.option("--name", default="", metavar="NAME", help="What runs call this worker. Default: PID@HOST.")
@clustering.task_queue_option
@agent_option
def command(
    address: str, remotes: tuple[str, ...], jobs: int, name: str, task_queue: str | None, agent: str | None
) -> None:
    """Build stories for runs on other machines.

    It works in this clone and with this machine's agent.
    Ctrl-C saves the stories in hand and leaves them to other workers.

    \b
    Examples:
      boss worker --temporal localhost:7233 --remote origin
      boss worker --temporal temporal.internal:7233 --remote origin --jobs 4 --agent codex
    """
    from boss.agents import choice, health
    from boss.config.load import load_config
    from boss.epic.cluster.extra import require_extra

    require_extra()
    from boss.epic.cluster import worker

    root = find_root()
    config = load_config(root).agent
    chosen = choice.choose(agent, config)
    if chosen == "host":
        raise SetupError("A worker has no host agent to ask.", "Name another with --agent.")

    async def serve() -> None:
        stop = asyncio.Event()
        for each in health.agents_used(chosen, config):
            if account := await health.check(each, config, root):
                _tell(account.statement(each))
        worker_context = await worker.open_context(root, name, chosen, _tell)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        addresses = [clustering.remote_address(remote) for remote in remotes]
        await worker.serve(worker_context, address, clustering.task_queue(task_queue), addresses, jobs, stop)

    asyncio.run(serve())


def _tell(text: str) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not cost a story
        say(f"{time.strftime('%H:%M:%S')}  {text}", err=True)
