"""`boss verify`."""

import click

from boss.cli.features import feature_argument
from boss.cli.gate_output import gates_json, print_report
from boss.cli.output import json_option, print_json, say
from boss.cli.signals import run_interruptibly
from boss.errors import SetupError
from boss.state.places import feature_place
from boss.system.project import find_root


@click.command("verify")
@feature_argument(lambda place: (place.folder / "receipt.json").exists())
@json_option
def command(feature: str, as_json: bool) -> None:
    """Repeat a delivery's checks on a clean checkout of its commit. Exits 1 if they no longer hold.

    It needs only the committed receipt, so it works in any full clone.

    \b
    Examples:
      boss verify bookmarks
    """
    from boss.gates import receipt

    place = feature_place(find_root(), feature)
    recorded = receipt.read(place)
    if recorded is None:
        raise SetupError(f".boss/{feature} has no {receipt.FILE_NAME}.", "Only a completed run leaves one.")
    report = run_interruptibly(receipt.repeat(place, recorded))
    lapsed = receipt.lapsed(recorded, report)
    if as_json:
        print_json(
            {"passed": not lapsed, "commit": recorded.commit, "lapsed": lapsed, "gates": gates_json(report)}
        )
    else:
        print_report(report)
        verdict = f"no longer holds: {', '.join(lapsed)}" if lapsed else "holds"
        say(f"\nThe receipt for commit {recorded.commit[:12]} {verdict}.")
    raise click.exceptions.Exit(1 if lapsed else 0)
