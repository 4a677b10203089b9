"""`bugs`: qa-report.md lists no open critical or high bug."""

from pathlib import Path

from boss.documents import frontmatter
from boss.errors import SetupError
from boss.gates.results import Check, Problem, count, verdict
from boss.system.files import read_text

_SEVERITIES = ("critical", "high", "medium", "low")


def check_bugs(documents: Path | None) -> Check:
    if documents is None:
        return Check("bugs", "skipped", "No feature was named, so there is no qa-report.md to read.")
    path = documents / "qa-report.md"
    name = f".boss/{documents.name}/{path.name}"
    if not path.is_file():
        return Check("bugs", "failed", f"{name} does not exist, so QA has not reported.")
    try:
        data, _ = frontmatter.split(read_text(path), name)
    except SetupError as error:
        return Check("bugs", "failed", error.message)
    bugs = _lowered(data).get("bugs", "absent") or []
    if not bugs and data.get("qa") == "skipped":
        return Check("bugs", "skipped", "The run had no QA role, so nobody looked for bugs.")
    if not isinstance(bugs, list):
        return Check(
            "bugs", "failed", f"{name} must begin with front matter that lists `bugs` ([] for none)."
        )
    problems = [Problem(reason, name) for bug in bugs if (reason := _objection(bug))]
    return verdict(
        "bugs",
        problems,
        passed=f"No critical or high bug is open ({count(len(bugs), 'bug')} listed).",
        failed=f"{count(len(problems), 'bug')} must be fixed first.",
    )


def _objection(bug: object) -> str:
    if not isinstance(bug, dict):
        return f"The bug {bug!r} needs an id, a title, a severity and a status."
    fields = _lowered(bug)
    severity, status = (str(fields.get(key, "")).strip().lower() for key in ("severity", "status"))
    label = f"{fields.get('id', 'A bug')} ({fields.get('title', 'no title')})"
    if severity not in _SEVERITIES:
        return f"{label} has the severity {severity!r}, which is not one of {', '.join(_SEVERITIES)}."
    if status not in ("open", "fixed"):
        return f"{label} has the status {status!r}, which is neither open nor fixed."
    return f"{label} is {severity} and open." if status == "open" and severity in _SEVERITIES[:2] else ""


def _lowered(data: dict[str, object]) -> dict[str, object]:
    return {str(key).lower(): value for key, value in data.items()}
