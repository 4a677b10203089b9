"""From a rule to the scripted model's next move.

Rules are those of scripted_agent.py (`id`, `sleep`, `write`, `delete`, `run`, `answer`), carried out
through the agent's own tools. Further keys:

  calls    [tool, arguments] pairs to make first
  read     files to read
  input_tokens    what each Chat Completions request is said to use, so that an agent compacts
  summary  the reply to the request that it then makes, with no tools
  text     the last message, in place of `answer`
  error    {status, body, headers} to reply with; `times` limits how often, `after` says from which step on
  stream   the reply's body, as it is
  stall    start the reply and never go on
  max_request_bytes    reply to a larger request that the context window is full
"""

import json
import shlex
from dataclasses import dataclass
from pathlib import PurePath


@dataclass
class Move:
    text: str = ""
    tool: str = ""
    arguments: dict | None = None
    input_tokens: int | None = None


def _shell(agent, command):
    return {
        "claude": Move(tool="Bash", arguments={"command": command}),
        "codex": Move(
            tool="exec_command", arguments={"cmd": command, "yield_time_ms": 30000, "login": False}
        ),
        "opencode": Move(tool="bash", arguments={"command": command, "description": "Run"}),
        "gemini": Move(tool="run_shell_command", arguments={"command": command}),
        "api": Move(tool="run_command", arguments={"command": command}),
    }[agent]


def _read(agent, path):
    return {
        "claude": Move(tool="Read", arguments={"file_path": path}),
        "codex": _shell(agent, f"cat {shlex.quote(path)}"),
        "opencode": Move(tool="read", arguments={"filePath": path}),
        "gemini": Move(tool="read_file", arguments={"file_path": path}),
        "api": Move(tool="read_file", arguments={"path": path}),
    }[agent]


def _write(agent, path, text):
    folder, file = shlex.quote(str(PurePath(path).parent)), shlex.quote(path)
    return {
        "claude": [
            _read(agent, path),  # it overwrites only what it has read
            Move(tool="Write", arguments={"file_path": path, "content": text}),
        ],
        "codex": [_shell(agent, f"mkdir -p {folder} && printf %s {shlex.quote(text)} > {file}")],
        "opencode": [Move(tool="write", arguments={"filePath": path, "content": text})],
        "gemini": [Move(tool="write_file", arguments={"file_path": path, "content": text})],
        "api": [Move(tool="write_file", arguments={"path": path, "content": text})],
    }[agent]


def _filled(answer, schema):
    """A rule may leave out fields that have defaults, and a model that is held to the schema may not."""
    if isinstance(answer, list):
        return [_filled(item, schema.get("items", {})) for item in answer]
    if not isinstance(answer, dict):
        return answer
    fields = next((s["properties"] for s in [schema, *schema.get("anyOf", [])] if "properties" in s), {})
    defaults = {name: field.get("default") for name, field in fields.items()}
    return {name: _filled(value, fields.get(name, {})) for name, value in (defaults | answer).items()}


def next_move(agent, rule, folder, step, answer_tool):
    """`answer_tool` is the name and schema of the tool that takes the answer, if the request offers one."""
    moves = [Move(tool=tool, arguments=arguments) for tool, arguments in rule.get("calls", [])]
    moves += [_read(agent, str(PurePath(folder, name))) for name in rule.get("read", [])]
    for name, text in rule.get("write", {}).items():
        moves += _write(agent, str(PurePath(folder, name)), text)
    moves += [_shell(agent, f"rm {shlex.quote(name)}") for name in rule.get("delete", [])]
    moves += [_shell(agent, rule["run"])] if "run" in rule else []
    if answer_tool and "answer" in rule:
        moves.append(Move(tool=answer_tool[0], arguments=_filled(rule["answer"], answer_tool[1])))
    last = rule.get("text") or f"Here it is:\n```json\n{json.dumps(rule.get('answer'))}\n```"
    return moves[step] if step < len(moves) else Move(text=last)
