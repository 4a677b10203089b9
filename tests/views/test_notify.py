import asyncio
import json

import pytest

from boss.state.records import Outcome
from boss.views.notify import notify
from tests.support.journals import COMPLETED, URL, recorded_run


def configure(folder, command):
    folder.write({".boss/config.toml": f"[notify]\ncommand = {json.dumps(command)}\n"})


@pytest.mark.parametrize(
    "outcome", [COMPLETED, Outcome("blocked", 3), Outcome("paused", 4), Outcome("failed", 1)]
)
def test_the_command_hears_how_the_run_ended(folder, outcome):
    configure(folder, 'echo "$BOSS_TARGET|$BOSS_STATUS|$BOSS_URL" > heard')
    asyncio.run(notify(recorded_run(folder.root), outcome))
    assert folder.read("heard") == f"notes|{outcome.status}|{URL if outcome.url else ''}\n"


def test_a_person_who_interrupts_is_not_notified(folder):
    configure(folder, "touch heard")
    asyncio.run(notify(recorded_run(folder.root), Outcome("interrupted", 130)))
    assert not (folder.root / "heard").exists()


def test_the_pinned_command_runs_and_a_reason_is_not_shell_code(folder):
    configure(folder, 'echo "$BOSS_MESSAGE" > heard')
    run_dir = recorded_run(folder.root)
    configure(folder, "touch edited")
    asyncio.run(notify(run_dir, Outcome("blocked", 3, "$(touch ran)\0")))
    assert folder.read("heard") == "notes blocked. $(touch ran)\n"
    assert {path.name for path in folder.root.iterdir()} == {".boss", "heard"}


def test_a_failing_command_only_warns(folder, capsys):
    configure(folder, "echo no route; exit 7")
    asyncio.run(notify(recorded_run(folder.root), COMPLETED))
    assert "The notify command exited with 7. no route" in capsys.readouterr().err
