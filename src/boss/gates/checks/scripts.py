"""`scripts`: the JavaScript that browsers get as it is written must parse."""

import re
from importlib.resources import files
from pathlib import Path

import msgspec

from boss.gates import paths
from boss.gates.context import CheckContext
from boss.gates.results import Check, Problem, count, verdict
from boss.system.environment import UserEnvironment

_NODE = files("playwright") / "driver" / "node"  # so that a Python app needs no Node of its own
_PARSER = Path(__file__).with_name("parse.cjs")
_PAGES = (".html", ".htm", ".jinja", ".jinja2", ".j2", ".ejs", ".hbs", ".njk", ".erb")
_SERVED = re.compile(r"(^|/)(static|public|www|wwwroot)/")
_SCRIPT = re.compile(r"<!--.*?-->|<script\b([^>]*)>(.*?)</script", re.DOTALL | re.IGNORECASE)
_OTHER_TYPE = re.compile(r"""\b(type|lang)=(?!["']?(module|\w+/javascript))""", re.IGNORECASE)
_FILLED_IN = re.compile(r"\{\{|\{%|\{#|<%|<\?|[=(,:\[] *(\$\{|%[s(]|@\w)")  # by a template engine


async def check_scripts(context: CheckContext) -> list[Check]:
    """Nothing, if the change wrote no such script."""
    change = context.change
    own = [p for p in change.now.files if not paths.is_test_file(p) and not re.match("(docs?|examples?)/", p)]
    if not any(path.endswith((*_PAGES, ".js", ".mjs")) for path in change.touched):
        return []
    scripts, named = [], set()
    for path in (path for path in own if path.endswith(_PAGES)):
        text = change.text(path)
        for tag in _SCRIPT.finditer(text):
            if tag[1] is None or _OTHER_TYPE.search(tag[1]):
                continue
            named.update(re.findall(r"[\w.-]+\.m?js\b", tag[1]))
            if tag[2].strip() and path in change.touched:
                scripts.append((path, "\n" * text.count("\n", 0, tag.start(2)) + tag[2]))
    scripts += [
        (path, change.text(path))
        for path in own
        if path in change.touched
        and path.endswith((".js", ".mjs"))
        and (_SERVED.search(path) or Path(path).name in named)
    ]
    if not scripts:
        return []
    command = [str(_NODE), "--experimental-vm-modules", "--no-warnings", str(_PARSER)]
    texts = msgspec.json.encode([text for _, text in scripts])
    done = await UserEnvironment(change.root).run(command, stdin=texts, timeout_s=300)
    if not done.ok:
        return [Check("scripts", "unavailable", f"The scripts could not be parsed: {done.tail(400)}")]
    errors = msgspec.json.decode(done.stdout, type=list[tuple[int, str, int | None]])
    problems = [
        Problem(message, scripts[index][0], line)
        for index, message, line in errors
        if "token '<'" not in message and not _FILLED_IN.search(scripts[index][1])  # or of JSX
    ]
    passed = f"No syntax error in {count(len(scripts), 'script')} of the pages."
    return [verdict("scripts", problems, passed=passed, failed="A browser cannot parse these scripts.")]
