"""Before and after a file is written."""

from __future__ import annotations

import os

from boss.hosts.hooks import active

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from boss.hosts.hooks.event import HookEvent

ARTIFACTS = {
    "1": ("prd.md", "architecture.md", "ui-spec.md"),
    "2": ("tech-review.md", "tasks.md"),
    "3": (),
    "4": ("qa-report.md", "deploy-report.md"),
}
_ANY_ARTIFACT = {name for names in ARTIFACTS.values() for name in names}
_GUARDED = (".boss/", "harness/plugins/")


def before_write(event: HookEvent) -> dict[str, Any]:
    path = _guarded_path(event)
    runs = event.runs() if path else []
    live = [run for run in runs if run.live]
    reason = why_denied(path, live=bool(live)) if runs else ""
    if not reason:
        return {}
    (live or runs)[0].log("before-write", f"Denied a write to {path}")
    return event.denial(reason)


def why_denied(path: str, *, live: bool) -> str:
    """`path` is one of Boss's, relative to the project, and some run is active."""
    parts = path.lower().split("/")
    if _is_answer(path):
        return ""
    if ".meta" in parts[1:3]:
        return f"{path} is Boss's state, which only Boss changes. Use `boss submit` or `boss stage update`."
    if live:
        return (
            f"Boss writes {path} itself while a run is going on, and would put this change back. "
            "Give a document as the task's answer, or edit it when the run pauses."
        )
    if len(parts) == 2 and parts[1] in _ANY_ARTIFACT:
        return f"An artifact belongs in its feature's folder: .boss/FEATURE/{parts[1]}."
    return ""


def after_write(event: HookEvent) -> dict[str, Any]:
    path = _guarded_path(event)
    file = f"{event.root}/{path}"
    folder, name = os.path.split(file)
    for run in event.runs() if path else []:
        if _is_answer(path) and folder == f"{run.meta}/host":
            faults = [] if active.loads(active.read(file)) else ["it is not one JSON object"]
        elif folder == run.folder and name in _ANY_ARTIFACT:
            faults = _artifact_faults(_text(file), _text(f"{event.root}/.boss/templates/{name}.template"))
            if run.by_hand:
                run.add_artifact(name)
        else:
            continue
        advice = f"Correct {path}: {'; '.join(faults)}." if faults else ""
        run.log("after-write", f"Wrote {path}. {advice}")
        return event.context(advice)
    return {}


def _artifact_faults(text: str, template: str) -> list[str]:
    have = {title.casefold() for title in _headings(text)}
    faults = [] if have & {"summary", "摘要"} else ["it has no `## Summary` or `## 摘要` section"]
    wanted = [title for title in _headings(template) if "{{" not in title]
    if missing := [title for title in wanted if title.casefold() not in {*have, "summary", "摘要"}]:
        faults.append(f"it lacks the template's sections {', '.join(missing)}")
    blanks = [piece.partition("}}")[0] for piece in text.split("{{")[1:] if "}}" in piece]
    if left := sorted({blank for blank in blanks if blank.isupper() and f"{{{{{blank}}}}}" in template}):
        faults.append(f"the placeholders {', '.join(left)} are not filled in")
    return faults


def _headings(text: str) -> list[str]:
    """The second-level ones, outside code fences."""
    prose = "\n".join(text.split("\n```")[::2])
    return [line[3:].strip() for line in prose.splitlines() if line.startswith("## ")]


def _text(file: str) -> str:
    return active.read(file).decode("utf-8-sig", errors="replace")


def _is_answer(path: str) -> bool:
    return path.endswith(".answer.json") and os.path.dirname(path).endswith("/host")


def _guarded_path(event: HookEvent) -> str:
    """The target relative to the project if it is one of Boss's files, by any link or letter case."""
    target = event.text("tool_input", "file_path") or event.text("tool_input", "notebook_path")
    path = os.path.realpath(os.path.join(event.text("cwd") or event.root, target))
    root, worktrees = event.root, os.path.realpath(f"{event.root}/.boss/.meta/worktrees") + "/"
    if path.startswith(worktrees):  # a task's own folder, where the same rules hold
        root = worktrees + path[len(worktrees) :].partition("/")[0]
    for folder in _GUARDED:
        top = os.path.realpath(f"{root}/{folder}") + "/"
        if target and path.lower().startswith(top.lower()):
            return folder + path[len(top) :]
    return ""
