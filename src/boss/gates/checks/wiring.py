"""`wiring`: the change's code is all there and all connected, whatever its tests say."""

from boss.gates import paths
from boss.gates.context import CheckContext
from boss.gates.mutation.probed_copy import can_probe
from boss.gates.results import Check, verdict
from boss.gates.shortcuts import answers, errors, leftovers, options, stubs
from boss.gates.shortcuts.diff import read_diff

RULES = (
    leftovers.stale_imports,
    leftovers.stale_calls,
    leftovers.short_calls,
    leftovers.broken_entry_points,
    leftovers.home_paths,
    options.ignored_options,
    options.unused_settings,
    options.unread_defaults,
    options.unused_parameters,
    stubs.admitted_placeholders,
    stubs.documented_placeholders,
    answers.recognised_inputs,
    errors.hidden_errors,
)


async def check_wiring(context: CheckContext) -> list[Check]:
    """Nothing, without a base or changed code."""
    change = context.change
    if not change.base or not any(can_probe(path) and paths.is_source(path) for path in change.touched):
        return []
    diff = await read_diff(change)
    problems = list(dict.fromkeys(problem for rule in RULES for problem in rule(diff)))
    passed = "No stale reference, ignored option, placeholder, canned answer or hidden error."
    return [verdict("wiring", problems, passed=passed, failed="The change is not finished.")]
