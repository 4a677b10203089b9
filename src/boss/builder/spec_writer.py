"""From a planner's answer to the text of a spec."""

import datetime
import re

from boss.builder.answers import Design, Plan, Scenario
from boss.documents import frontmatter, spec_edits
from boss.documents.spec_edits import code_span, contained, one_line
from boss.documents.specs import MATRIX_TITLE

_MAX_TOKENS = 1600
_ROOT = "{project-root}/"
_PLACEHOLDER = re.compile(r"\A\W*(TODO|TBD)?\W*\Z")
_OPEN_POINT = re.compile(r"\bTBD\b")


def first_keys(title: str) -> dict[str, object]:
    """Every key of a spec's front matter, as it starts."""
    return {
        "title": title,
        "type": "feature",
        "created": datetime.date.today().isoformat(),
        "status": "draft",
        "route": "",
        "route_source": "",
        "review": "",
        "review_source": "",
        "lenses_ran": [],
        "review_loop_iteration": 0,
        "followup_review_recommended": False,
        "context": [],
        "warnings": [],
        "deferred": [],
    }


def plan_faults(plan: Plan, route: str, intent: str) -> list[str]:
    """Why a plan is not ready for development."""
    texts = {"title": plan.title, "problem": plan.problem, "approach": plan.approach}
    faults = _unfilled(texts | {"route_reason": plan.route_reason}, intent)
    if route == "full":
        rows = enumerate(plan.matrix)
        faults += _unfilled({f"matrix[{index}].expected": row.expected for index, row in rows}, intent)
    return faults + design_errors(plan.design, route, intent)


def design_errors(design: Design, route: str, intent: str) -> list[str]:
    faults = [
        f"the verification command {check.command!r} is not one line"
        for check in design.verification
        if len(check.command.strip().splitlines()) != 1 or "\0" in check.command
    ]
    if route != "full":
        return faults
    faults += [
        f"`{name}` is empty" for name in ("code_map", "tasks", "acceptance") if not getattr(design, name)
    ]
    faults += _unfilled({f"tasks[{index}]": task for index, task in enumerate(design.tasks)}, intent)
    for index, criterion in enumerate(design.acceptance):
        parts = ("given", "when", "then")
        faults += _unfilled(
            {f"acceptance[{index}].{part}": getattr(criterion, part) for part in parts}, intent
        )
    return faults


def _unfilled(texts: dict[str, str], intent: str) -> list[str]:
    """A change that is about the word TBD may use it."""
    signs = [_PLACEHOLDER] if _OPEN_POINT.search(intent.upper()) else [_PLACEHOLDER, _OPEN_POINT]
    unfilled = [name for name, text in texts.items() if any(sign.search(text) for sign in signs)]
    return [f"`{name}` is empty or a placeholder" for name in unfilled]


def with_plan(text: str, plan: Plan, route: str, *, keep_contract: bool, source: str) -> str:
    """A spec with this plan in it. The logs and unknown keys of a draft stay."""
    present = frontmatter.as_written(text, source)
    missing = {key: value for key, value in first_keys(plan.title).items() if key not in present}
    text = frontmatter.update(text, missing, source)
    if not keep_contract:
        text = spec_edits.put_contract(text, _contract(plan, route))
    reason = f"- Route {route}: {one_line(plan.route_reason)}"
    text = with_design(
        spec_edits.extend_section(text, "Implementation Notes", reason), plan.design, route, source
    )
    flags = {"oversized": _tokens(text) > _MAX_TOKENS, "multiple-goals": plan.multiple_goals}
    listed = present.get("context")
    context = [*map(str, listed if isinstance(listed, list) else []), *plan.context]
    values = {
        "type": plan.type,
        "route": route,
        "context": list(dict.fromkeys(_ROOT + path.removeprefix(_ROOT) for path in context)),
        "warnings": [name for name, applies in flags.items() if applies],
    }
    return frontmatter.update(text, values, source)


def with_design(text: str, design: Design, route: str, source: str) -> str:
    commands = [
        f"- {code_span(check.command.strip())} -- expected: {one_line(check.expected) or 'exit 0'}"
        for check in design.verification
    ]
    parts = {"Verification": "\n".join(["**Commands:**", *commands]) if commands else "The project's tests."}
    if route == "full":
        criteria = [f"Given {c.given}, when {c.when}, then {c.then}" for c in design.acceptance]
        parts["Code Map"] = bullets(design.code_map)
        parts["Tasks & Acceptance"] = (
            f"**Execution:**\n{bullets([f'[ ] {task}' for task in design.tasks])}\n\n"
            f"**Acceptance Criteria:**\n{bullets(criteria)}"
        )
        parts["Design Notes"] = contained(design.notes) or "None."
    for title, content in parts.items():
        text = spec_edits.put_section(text, title, content)
    if design.removed_tests:
        text = frontmatter.update(text, {"removed_tests": design.removed_tests}, source)
    return text


def bullets(items: list[str]) -> str:
    return "\n".join(f"- {one_line(item)}" for item in items)


def _contract(plan: Plan, route: str) -> str:
    problem, approach = f"**Problem:** {plan.problem}", f"**Approach:** {plan.approach}"
    parts = ["## Intent", contained(problem), contained(approach)]
    if route == "full":
        limits = {"Always": plan.always, "Never": plan.never}
        if blocks := [f"**{name}:**\n{bullets(items)}" for name, items in limits.items() if items]:
            parts += ["## Boundaries & Constraints", *blocks]
        if plan.matrix:
            parts += [f"## {MATRIX_TITLE}", _table(plan.matrix)]
    return "\n\n".join(parts)


def _table(matrix: list[Scenario]) -> str:
    rows = [("Scenario", "Input / State", "Expected Output / Behavior", "Error Handling"), ("---",) * 4]
    rows += [(row.scenario, row.input, row.expected, row.on_error) for row in matrix]
    return "\n".join("| " + " | ".join(one_line(c).replace("|", "\\|") for c in row) + " |" for row in rows)


def _tokens(text: str) -> int:
    """An estimate: four bytes a token holds roughly for English and for Chinese."""
    return len(text.encode()) // 4
