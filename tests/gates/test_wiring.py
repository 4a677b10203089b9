"""`wiring`, on texts alone."""

import pytest

from boss.gates.checks.wiring import loose_ends, stale_imports


@pytest.mark.parametrize(
    ("path", "text", "is_stale"),
    [
        ("shop/report.py", "from shop.money import fmt as show", True),
        ("shop/report.py", "def run():\n    from .money import (parse, fmt)", True),
        ("shop/report.py", "from shop.money import parse as fmt", False),
        ("shop/report.py", "from . import money\nmoney.fmt(1)", True),
        ("shop/report.py", "import shop.money as m\nm.fmt(1)", True),
        ("shop/report.py", "from . import money\ndef run(money):\n    money.fmt(1)", False),
        ("shop/report.py", "from money import fmt", False),
        ("shop/report.py", "try:\n    from .money import fmt\nexcept ImportError:\n    pass", False),
        ("web/a/page.js", "import { parse, fmt } from '../money.js';", True),
        ("web/page.js", "const { fmt } = require('./money');", True),
        ("web/page.js", "import { parse as fmt } from './money.js';", False),
    ],
)
def test_an_import_of_a_removed_name(path, text, is_stale):
    before = {"shop/money.py": "fmt = parse = 1", "web/money.js": "export let fmt, parse;"}
    now = {name: old.replace("fmt", "show") for name, old in before.items()}
    assert [problem.file for problem in stale_imports(now | {path: text}, before)] == [path] * is_stale


@pytest.mark.parametrize(
    ("path", "text", "is_loose"),
    [
        ("a.py", "p.add_argument('--tax-rate')\nprint(p.parse_args().total)", True),
        ("a.py", "p.add_argument('--tax-rate')\nprint(p.parse_args().tax_rate)", False),
        ("a.py", "p.add_argument('--tax-rate')\nrun(**vars(p.parse_args()))", False),
        ("a.py", "p.add_argument('--tax-rate', help='ignored')\np.parse_args()", False),
        ("a.py", "def rate(land):\n    # TODO: look it up\n    return 0", True),
        ("a.py", "def rate(land):\n    # The same everywhere.\n    return 0", False),
        ("a.js", "function rows(all) {\n  // Empty for now.\n  return '';\n}", True),
        ("a.js", "function rows(all) {\n  // TODO: sort\n  return all.join();\n}", False),
    ],
)
def test_an_unread_option_or_a_stub_counts_if_it_is_new(path, text, is_loose):
    assert len(list(loose_ends(path, {path: text}, ""))) == is_loose
    assert not list(loose_ends(path, {path: text}, text))
