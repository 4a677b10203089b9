"""`proof`: a story's tests fail on the baseline's source, so they do test the story."""

from dataclasses import replace

from boss.gates import paths
from boss.gates.change import Change, Tree
from boss.gates.context import CheckContext
from boss.gates.inspection.lines import split_rust
from boss.gates.results import Check, Problem, TestCase
from boss.gates.toolchains.base import Results
from boss.system.lists import listed


async def check_proof(context: CheckContext, now: Results) -> Check:
    change = context.change
    tests = {path for path in change.touched if paths.is_test_file(path) and path in change.now.blobs}
    product = {
        path for path in change.touched if not paths.is_test_file(path) and not paths.is_manifest(path)
    }
    grafts, same_code = await _inline_tests(change, product)
    tests |= grafts.keys()
    changed_source = any(paths.is_source(path) and path in change.now.blobs for path in product - same_code)
    if not change.base or not product or not (tests or changed_source):
        return Check("proof", "skipped", "The change adds no source code to prove.")
    passed = [test for test in now.tests if test.outcome == "passed"]
    if now.unavailable or now.faults or not passed:
        return Check("proof", "skipped", "It needs tests that pass on the new source.")
    if not tests:
        problems = [
            Problem("No new test needs this change.", p) for p in sorted(product) if paths.is_source(p)
        ]
        return Check("proof", "failed", "The source changed, but no test was added or changed.", problems)
    # When only helpers or data changed, any test may be the one that they changed.
    candidates = [test for test in passed if test.file in tests] or passed
    before = await _on_old_source(context, change.base, product, grafts, candidates)
    if before.unavailable:
        return Check("proof", "unavailable", " ".join(before.unavailable))
    unmoved = {test.id for test in before.tests if test.outcome == "passed"}
    if proving := [test.id for test in candidates if test.id not in unmoved]:
        return Check(
            "proof", "passed", f"These fail on the baseline's source and pass now: {listed(proving, 5)}."
        )
    if not changed_source:
        return Check("proof", "skipped", "The change adds no source code to prove.")
    problems = [
        Problem(f"{test.name} passes without the change.", test.file, test.line) for test in candidates
    ]
    return Check(
        "proof", "failed", "No new test fails on the baseline's source, so none tests this change.", problems
    )


async def _inline_tests(change: Change, product: set[str]) -> tuple[dict[str, str], set[str]]:
    """Rust keeps tests in its source: old code with new tests, and the files whose code is unchanged."""
    files = sorted(path for path in product if path.endswith(".rs") and path in change.now.blobs)
    texts = await change.base_texts([path for path in files if path in change.edited])
    old = {path: split_rust(texts.get(path, "")) for path in files}
    new = {path: split_rust(change.text(path)) for path in files}
    grafts = {path: f"{old[path][0]}\n{new[path][1]}" for path in files if new[path][1] != old[path][1]}
    return grafts, {path for path in files if new[path][0].split() == old[path][0].split()}


async def _on_old_source(
    context: CheckContext, base: Tree, product: set[str], grafts: dict[str, str], tests: list[TestCase]
) -> Results:
    """The base, with today's tests and manifests laid over it."""
    change = context.change
    async with context.checkouts.fresh(base) as checkout:
        files = set(base.files)
        for path in sorted(change.touched - product):
            target = checkout.root / path
            if path in files:
                target.unlink()
                files.remove(path)
            if (context.checkout.root / path).is_file():
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes((context.checkout.root / path).read_bytes())
                target.chmod((context.checkout.root / path).stat().st_mode)
                files.add(path)
        for path in grafts.keys() & files:
            (checkout.root / path).write_text(grafts[path])
        return await context.test(
            replace(checkout, files=sorted(files)), sorted({test.file for test in tests})
        )
