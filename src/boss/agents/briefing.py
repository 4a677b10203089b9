"""The text that a headless agent gets: the task, its rules, and how to answer."""

import json
import re
from pathlib import Path

from boss.agents.backend import Call
from boss.documents.templates import render

_STATE_FILE = re.compile(r"\.boss/(?:[\w-]+/)?\.meta/(?:[\w-]+/)*[\w-]+\.(?:diff|md)\b")
_MOST_ATTACHED = 400_000


def brief(call: Call, *, answer_tool: str = "", attach: bool = False, advice: str = "") -> str:
    """Without a tool that takes the answer, it spells out the schema.

    `attach` quotes the files of Boss's state that the task names, such as the diff under review, for an agent
    that will not read what git ignores. `advice` names a file of prompts/advice.
    """
    task = call.task
    paths = {name: Path(task.cwd, name) for name in _STATE_FILE.findall(task.prompt) if attach}
    return render(
        "boss.agents",
        "prompts/task.md",
        task=task,
        cut_short=call.cut_short,
        advice=advice,
        answer_tool=answer_tool,
        schema=json.dumps(task.answer_schema, ensure_ascii=False),
        files={name: _beginning(path) for name, path in paths.items() if path.is_file()},
        limit=_MOST_ATTACHED,
    )


def _beginning(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(_MOST_ATTACHED + 1)
