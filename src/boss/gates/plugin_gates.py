"""Gates that plugins add. A script's exit code decides, and what it prints says why."""

import shutil
from pathlib import Path

import msgspec

from boss.gates import waivers
from boss.gates.context import CheckContext
from boss.gates.results import Check
from boss.gates.security import audit
from boss.plugins import hooks, registry
from boss.plugins.manifest import Plugin
from boss.system.environment import Completed


class _Reported(msgspec.Struct):
    name: str
    passed: bool
    detail: str = ""


def _gates(policy_root: Path) -> dict[str, Plugin]:
    return {
        plugin.name: plugin for plugin in registry.discover(policy_root) if plugin.manifest.type == "gate"
    }


def names(policy_root: Path) -> list[str]:
    return list(_gates(policy_root))


def for_stage(policy_root: Path, stage: int) -> list[str]:
    """The project's own gate plugins that follow this stage. One that names no stage guards the release."""
    return [
        name
        for name, plugin in _gates(policy_root).items()
        if plugin.location != registry.BUNDLED and stage in (plugin.manifest.stages or [4])
    ]


async def checks(name: str, context: CheckContext) -> list[Check]:
    subject = context.subject
    plugin = _gates(subject.policy_root)[name]
    script = plugin.script("gate")
    if script is None:
        return await audit.checks(subject, context.change, plugin.manifest.config)
    await context.variables(context.checkout)  # the script may use the project's packages
    _show_feature(context)
    feature = subject.feature_dir.name if subject.feature_dir else ""
    done = await hooks.run_script(plugin, script, [feature], root=context.checkout.root, env=subject.env)
    problem = hooks.problem_of(plugin, done)
    if done.could_not_start or done.timed_out:
        return [Check(name, "unavailable", f"Its script {problem}. {hooks.output_of(done)}".strip())]
    reported = _reported(done)
    for waiver in waivers.unmatched(subject.config.gates.waive, name, [each.name for each in reported]):
        subject.note(f"[gates.waive] has `{waiver}`, but {name} reported no such check.")
    if not reported or (problem and all(each.passed for each in reported)):
        detail = f"Its script {problem or 'exited with 0'}. {hooks.output_of(done)[-2000:]}".strip()
        return [Check(name, "failed" if problem else "passed", detail)]
    return [_check(each, blocks=bool(problem)) for each in reported]


def _show_feature(context: CheckContext) -> None:
    """Scripts read the feature's documents and execution.json, whether or not git ignores them."""
    run_dir, documents = context.subject.feature_dir, context.subject.documents
    if not run_dir or not documents:
        return
    folder = context.checkout.root / ".boss" / run_dir.name
    (folder / ".meta").mkdir(parents=True, exist_ok=True)
    for source, target in ((documents, folder), (run_dir.meta, folder / ".meta")):
        for file in (*source.glob("*.md"), *source.glob("*.json"), *source.glob("*.yaml")):
            if not (target / file.name).exists():
                shutil.copyfile(file, target / file.name)


def _check(reported: _Reported, *, blocks: bool) -> Check:
    if reported.passed or blocks:
        return Check(reported.name, "passed" if reported.passed else "failed", reported.detail)
    return Check(
        reported.name, "skipped", f"It did not pass, but its script exited with 0. {reported.detail}".strip()
    )


def _reported(done: Completed) -> list[_Reported]:
    try:
        return msgspec.json.decode(done.stdout, type=list[_Reported])
    except msgspec.DecodeError:
        return []
