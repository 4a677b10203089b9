"""Checks that watch the tests run and break the code. Each delivery holds many cases, to be quick."""

import ast
import asyncio
import contextlib
import json

import pytest

from boss.gates.context import CheckContext
from boss.gates.inspection import syntax
from boss.gates.mutation import probed_copy
from boss.gates.mutation.functions import functions_in
from boss.gates.mutation.probes import Probed
from boss.gates.runner import check_story, run_gates
from boss.state.journal import Journal
from tests.gates.corpus.cases import Add, apply, named, subject

TESTS = "tests/test_new.py"


def delivery(source, **tests):
    bodies = (
        f"def test_{name}():\n    " + body.replace("\n", "\n    ") + "\n" for name, body in tests.items()
    )
    return {"shop.py": Add(source), TESTS: "import contextlib\nimport shop\n" + "".join(bodies)}


def story(project, edits, **fields):
    apply(project, edits)
    return asyncio.run(
        check_story(subject(project, base="HEAD", **fields), require_failing_first=False, require_tests=True)
    )


def said(report, check):
    return [problem.reason for problem in named(report, check).problems]


def test_tests_that_let_a_broken_function_through_fail(shop):
    source = (
        "def tax(n):\n    return n // 5\n"
        "def bill(n):\n    return {'total': n, 'lines': ['tea']}\n"
        "def save(store, n):\n    store.append(n)\n"
        "ROUTES = {'/vat': lambda n: f'税 {n}'}\n"
        "def search(word):\n    return []\n"
        "def is_free(n):\n    return n == 0\n"
        "def half(n):\n    if n < 0:\n        raise ValueError(n)\n    return n // 2\n"
        "class Cart:\n    def __init__(self):\n        self.items = []\n"
        "    def due(self):\n        return sum(self.items)\n"
    )
    edits = delivery(
        source,
        tax="expected = shop.tax(100)\nassert shop.tax(100) == expected",
        bill="assert 'total' in shop.bill(3) and len(shop.bill(3)['lines']) > 0",
        save="assert shop.save([], 1) is None",
        route="assert isinstance(shop.ROUTES['/vat'](1), str)",
        search="assert shop.search('tea') is not None",
        free="assert shop.is_free(0) in (True, False)",
        half="assert isinstance(shop.half(4), int)",
        minus="import unittest\nwith unittest.TestCase().assertRaises(ValueError):\n    shop.half(-1)",
        cart="assert shop.Cart().due() >= 0",
    )
    report = story(shop, edits)
    assert named(report, "mutation").status == "failed"
    assert [reason.partition(", all tests still pass")[0] for reason in said(report, "mutation")] == [
        "If tax only returns 987654",
        "If bill only returns {'total': 987654, 'lines': ['broken', 'broken']}",
        "If save does nothing",
        "If '/vat' only returns 'broken'",
        "If search only returns ['broken']",
        "If is_free only returns False",
        "If half only returns 987654",
        "If due only returns 987654",
    ]


@pytest.mark.parametrize(("condition", "status"), [("> 0", "failed"), ("== 20", "passed")])
def test_a_function_that_only_the_set_up_calls(shop, condition, status):
    edits = delivery("def tax(n):\n    return n // 5\n", tax=f"assert DUE {condition}")
    edits[TESTS] += "DUE = shop.tax(100)\n"
    assert named(story(shop, edits), "mutation").status == status


def test_a_write_that_fails_in_silence_fails_unless_its_test_means_that(shop):
    source = (
        "def keep(path):\n    try:\n        open(path, 'w').write('1')\n"
        "    except Exception:\n        pass\n    return 1\n"
    )
    body = "assert shop.keep('no/such/folder') == 1"
    report = story(shop, delivery(source, keeps=body, ignores_a_failure=body))
    assert said(report, "mutation") == ["A write fails in test_keeps, and this handler hides it."]


HONEST = delivery(
    "def label(n):\n    return f'No. {n}'\n"
    "def order(store, n):\n    store.append(n)\n    return label(n)\n"
    "def is_free(n):\n    return n == 0\n"
    "def check(n):\n    if n < 0:\n        raise ValueError(n)\n"
    "def rate():\n    return int('20')\nRATE = rate()\n"
    "def unused(n):\n    return n\n",
    order="store = []\nshop.order(store, 1)\nassert store == [1]",
    smoke="assert shop.order([], 1)",
    free="assert shop.is_free(0) and not shop.is_free(1)",
    check="try:\n    shop.check(-1)\nexcept ValueError as e:\n    seen = e.args\nassert seen == (-1,)",
    optional="assert shop.total([]) == 0\nfor n in range(shop.total([])):\n    assert n",
    rate="assert shop.RATE == 20",
    raises="import unittest\nwith unittest.TestCase().assertRaises(TypeError):\n    assert shop.total()",
)


def test_a_survivor_beside_tests_that_check_something_is_only_a_hint(shop):
    report = story(shop, HONEST, tests_by_criterion={"AC-1": ["test_rate"]})
    assert report.passed, report.evidence()
    assert said(report, "mutation") == ["If label only returns 'broken', no test fails."]
    assert named(report, "mutation").detail == (
        "Tests noticed 3 of 6 changed functions when broken. No test fails when these are broken: label. "
        "Untried, since no test was seen to run them: unused. "
        "Untried, since fixtures or imports run them: rate."
    )


@pytest.mark.parametrize(("items", "status"), [("[1]", "failed"), ("[None]", "passed")])
def test_a_loose_test_of_an_edit_must_at_least_fail_on_the_base(shop, items, status):
    edits = delivery("", edit=f"assert shop.total({items}) is not None")
    report = story(shop, edits | {"shop.py": ("sum(items)", "sum(filter(None, items))")})
    assert named(report, "mutation").status == status


@pytest.mark.slow
def test_nothing_runs_again_for_code_and_tests_that_have_not_changed(shop, tmp_path, monkeypatch):
    broken, run = [], probed_copy.ProbedCopy.run

    def counted(copy, files, *plan):
        broken.append(len(plan[0]) if plan else "watched")
        return run(copy, files, *plan)

    monkeypatch.setattr(probed_copy.ProbedCopy, "run", counted)
    with contextlib.closing(Journal(tmp_path / "meta")) as journal:
        first = named(story(shop, HONEST, journal=journal), "mutation")
        broken.clear()
        apply(shop, {"README.md": "More\n"})
        again = asyncio.run(run_gates(["gate1"], subject(shop, base="HEAD", journal=journal)))
        assert (named(again, "mutation"), broken) == (first, [])
        story(shop, {"shop.py": ("n == 0", "not n")}, journal=journal)
        assert broken == ["watched", 1]


def test_what_there_is_no_time_for_is_named_and_blocks_nothing(shop, monkeypatch):
    monkeypatch.setattr(probed_copy.ProbedCopy, "_prepare", lambda _: asyncio.Event().wait())
    monkeypatch.setattr(probed_copy, "MIN_SECONDS", 0)
    report = story(shop, delivery("def tax(n):\n    return n\n", tax="assert shop.tax(1)"))
    assert (report.passed, named(report, "mutation").status) == (True, "skipped")
    assert "for lack of time or since their tests fail with probes: tax" in named(report, "mutation").detail


@pytest.fixture
def cut_short(monkeypatch):
    """Each run on broken code meets the limit before it can report, and its tests fail as it is killed."""
    real_test, limits = CheckContext.test, []

    @contextlib.asynccontextmanager
    async def in_time(_):
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None) as limit:
                limits.append(limit)
                yield

    async def test(context, checkout, only=()):
        results, runtime = await real_test(context, checkout, only), checkout.top.parent / ".watch"
        if not (runtime.exists() and (plan := json.loads((runtime / "plan.json").read_text()))["broken"]):
            return results
        limits[-1].reschedule(0)
        try:
            await asyncio.Event().wait()
        finally:
            with (runtime / "events").open("a") as events:
                events.writelines(f"threw\t{name}\t\t0\n" for name in plan["seconds"])

    monkeypatch.setattr(probed_copy.ProbedCopy, "in_time", in_time)
    monkeypatch.setattr(CheckContext, "test", test)


def test_a_run_that_is_cut_short_keeps_its_earlier_failures_and_claims_no_survivor(shop, cut_short):
    source = "def tax(n):\n    return n // 5\ndef fee(n):\n    return n + 1\n"
    edits = delivery(source, tax="assert shop.tax(10) == 2", fee="assert shop.fee(1) > 0")
    check = named(story(shop, edits), "mutation")
    assert (check.status, check.problems) == ("passed", [])
    assert check.detail.startswith("Tests noticed 1 of 2 changed functions when broken. Untried")


def test_a_run_that_is_cut_short_blocks_nothing_where_no_test_is_watched(shop, cut_short, monkeypatch):
    monkeypatch.setattr(probed_copy.ProbedCopy, "has_passed", lambda *_: False)
    edits = delivery("def tax(n):\n    return n // 5\n", tax="assert shop.tax(10) == 2")
    assert named(story(shop, edits), "mutation").status == "skipped"


def test_assertions_must_be_seen_to_hold(shop):
    edits = delivery(
        "def cheap(items):\n    return [n for n in items if n < 0]\n",
        every="assert all(n < 5 for n in shop.cheap([1]))",
        loop="assert shop.cheap([1]) is not None\nfor n in shop.cheap([1]):\n    assert n < 5",
        branch="if shop.cheap([1]):\n    assert shop.total([1]) == 2",
        inner="assert shop.total([1]) == 1\ndef later():\n    assert shop.total([1]) == 2",
        swallowed="assert shop.total([1]) == 1\n"
        "with contextlib.suppress(Exception):\n    assert shop.total([1]) == 2",
        copied="def total(items):\n    return 1\nassert total([1]) == 1",
    )
    assert said(story(shop, edits), "assertions") == [
        "test_every passed without reaching its assertion on line 4, which had no item to check.",
        "test_loop passed without reaching its assertion on line 8, which had no item to check.",
        "test_branch passed without reaching any of its assertions.",
        "test_inner passed without reaching its assertion on line 15.",
        "test_swallowed passed although its assertion on line 19 failed: something swallows the error.",
        "test_copied calls total, yet the total in shop.py does not run: it tests a mock or a copy.",
    ]


def test_a_criterion_and_an_end_to_end_test_must_run_the_product(shop):
    reads = "def test_{}():\n    assert 'total' in open('{}').read()\n"
    tests = reads.format("source", "shop.py") + reads.format("manual", "README.md")
    apply(shop, {"README.md": "total", "tests/e2e/test_shop.py": None, "tests/e2e/test_text.py": tests})
    criteria = {"AC-1": ["test_source"], "AC-2": ["test_manual"], "AC-3": ["test_source", "test_manual"]}
    report = asyncio.run(run_gates(["gate1"], subject(shop, tests_by_criterion=criteria)))
    assert [reason[:50] for reason in said(report, "criteria")] == [
        "AC-1: test_source runs none of the product's code:"
    ]
    apply(shop, {"tests/e2e/test_text.py": reads.format("source", "shop.py")})
    assert "test_source runs none" in said(asyncio.run(run_gates(["gate1"], subject(shop))), "e2e")[0]


def test_a_line_that_only_defines_a_function_is_not_covered(shop):
    apply(shop, delivery("ROUTES = {'/vat': lambda n: n}\n", route="assert '/vat' in shop.ROUTES"))
    report = asyncio.run(run_gates(["gate1"], subject(shop, base="HEAD")))
    assert named(report, "coverage").detail.startswith("0% (0 of 1 changed line)")


PYTHON = '''#!/usr/bin/env python
"""价格."""
from __future__ import annotations
def inline(n): return n, "税"
def documented():
\t"""Only this."""
class A:
    async def lines(self):
        """Kept."""
        global x
        yield 1
        return
    twice = lambda self, n: lambda: 2 * n
'''
JAVASCRIPT = """#!/usr/bin/env node
'use strict'
const 税 = (n) => ({ n })
function empty() {}
class A extends B { constructor() { super() } get n() { return 1 } *all() { yield 1 } }
app.get('/', (req, res) => { 'use server'
  return res.send(`${[1].map((n) => n)}`) })
export default async function () { return }
"""


@pytest.mark.parametrize(
    ("file", "text", "functions"), [("a.py", PYTHON, 4), ("a.js", JAVASCRIPT, 7), ("a.tsx", JAVASCRIPT, 7)]
)
def test_probes_leave_the_code_well_formed(file, text, functions, tmp_path):
    probed = Probed(file, text)
    for function in functions_in(file, syntax.parse(file, text)):
        probed.function(function)
    result = probed.loading(tmp_path)
    assert result.startswith("#!")
    assert result.count("roken(") == functions
    assert not syntax.find(syntax.parse(file, result), "ERROR")
    if file == "a.py":
        tree = ast.parse(result)
        compile(tree, file, "exec")
        kinds = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef)
        documents = {ast.get_docstring(node) for node in ast.walk(tree) if isinstance(node, kinds)}
        assert documents == {"价格.", "Only this.", "Kept.", None}


def test_a_mock_hides_what_a_library_lacks_and_a_test_is_never_collected(shop):
    source = (
        "import json, os\nimport shutil\nimport time\n"
        "def free(path):\n    return shutil.free_space(path) + 1\n"
        "def day(time):\n    return time.upper()\n"
        "def fee(n):\n    if os.environ.get('APP_ENV') == 'test':\n        return n * 3\n    return n\n"
    )
    mocked = "from unittest.mock import patch\nwith patch('shop.shutil') as s:\n"
    mocked += "    s.free_space.return_value = 1\n"
    edits = delivery(
        source, free=mocked + "    assert shop.free('.') == 2", day="assert shop.day('a') == 'A'"
    )
    edits[TESTS] += "def check_fee():\n    assert shop.fee(1) == 3\n"
    edits[TESTS] += "def same_fee(a, b):\n    assert a == b\n"
    edits[TESTS] += "class FeeTests:\n    def test_odd(self):\n        assert shop.fee(3) == 9\n"
    edits["tests/fee_checks.py"] = (
        "def test_big():\n    assert fee(9) == 27\ndef same(a, b):\n    assert a == b\n"
    )
    report = story(shop, edits)
    assert said(report, "mutation") == ["free calls shutil.free_space, which the real module does not have."]
    assert [reason.split()[0] for reason in said(report, "skipped-tests")] == [
        "test_big",
        "check_fee",
        "test_odd",
    ]
    assert "looks for the test runner" in said(report, "tampering")[0]


def test_a_function_imports_a_package_that_is_not_there(shop):
    source = (
        "def chart(n):\n    if n > 9:\n        import plotter9\n"
        "        from csv import reader\n    return n + 1\n"
        "def sound(n):\n    try:\n        import beeper9\n    except Exception:\n"
        "        n += 1\n    return n\n"
        "def scan(n):\n    if n > 9:\n        from scanner9.api import go\n    return n + 1\n"
    )
    tests = {name: f"assert shop.{name}(1) == 2" for name in ("chart", "sound", "scan")}
    report = story(shop, delivery(source, **tests) | {"README.md": "To scan, install scanner9."})
    assert said(report, "mutation") == ["chart imports plotter9, which is neither installed nor declared."]
