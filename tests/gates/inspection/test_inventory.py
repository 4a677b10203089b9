"""How strong Boss takes a test's assertions to be."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boss.gates.inspection.conditions import Strength
from boss.gates.inspection.inventory import Inventory
from boss.gates.inspection.lines import countable

NONE, LOOSE, EXACT = Strength
FRAMES = {
    "test_a.py": lambda body: f"def test_a(self):\n{textwrap.indent(body, '    ')}\n",
    "a.test.ts": lambda body: f"test('a', async (t) => {{\n{body}\n}});\n",
    "a_test.go": lambda body: f"package a\nfunc TestA(t *testing.T) {{\n{body}\n}}\n",
    "a.rs": lambda body: f"#[test]\nfn a() {{\n{body}\n}}\n",
}
BODIES = {
    "test_a.py": {
        NONE: [
            *(
                "f()",
                "pass",
                "assert 1",
                "assert 1 + 1 == 2",
                "assert 'a' in 'abc'",
                "assert not False",
                "assert len([1]) == 1",
            ),
            *(
                "assert (f() == 1, 'why')",
                "assert f() or True",
                "x = f()\nassert x == x",
                "assert f(1) == f(1)",
            ),
            *("x = 1\nassert x == 1", "x = f()\ny = x\nassert x == y", "assert len(f()) >= 0"),
            *(
                "assert isinstance(f(), object)",
                "x = f()\nassert x is None or x is not None",
                "assert f() == ANY",
            ),
            *(
                "return\nassert f() == 1",
                "if True:\n    return\nassert f() == 1",
                "if False:\n    assert f() == 1",
            ),
            *("for x in []:\n    assert x == 1", "f() == 1"),
            "if f() == 1:\n    assert f() == 1",
            "# assert f() == 1\n'assert f() == 1'",
            *("self.assertTrue(True)", "self.assertEqual(1, 1)", "self.assertIsNotNone(1)"),
            *("assert (f(n) == 9 for n in g())", "assert [f() == 9]", "assert f'{f()} is 9'"),
            *("assert all(f(n) for n in [])", "with raises(KeyError):\n    f()\n    raise KeyError"),
            "pytest.raises(KeyError)\nf()",
            *("assert '' in str(f())", "assert f().startswith('')"),
            "got = f()\ngot = 9\nassert got == 9",
            "def fake(x):\n    if x:\n        raise OSError\nf(fake)",
        ],
        LOOSE: [
            *(
                "assert f()",
                "assert f() is not None",
                "assert f() > 1",
                "assert f() in (1, 2)",
                "assert False",
            ),
            *("assert f() == 1 or f() == 2", "if g():\n    assert f() == 1", "pytest.fail('no')"),
            *(
                "with pytest.raises(Exception):\n    f()",
                "run(['x'], check=True)",
                "get().raise_for_status()",
            ),
            *(
                "self.assertTrue(f())",
                "if f() != 1:\n    raise AssertionError",
                "expect(page).to_be_visible()",
            ),
            *(
                "want = f(1)\nassert f(1) == want",
                "for x in f():\n    if x:\n        continue\n    assert x == 1",
            ),
            *("if f() != 1:\n    raise RuntimeError", "assert [*f()]", "assert f'{f()}'"),
            "try:\n    f()\nexcept KeyError as error:\n    assert error.args == (1,)",
        ],
        EXACT: [
            *("same = self.assertEqual\nsame(f(), 1)", "it = f()\nassert next(it) == next(it)"),
            *("n = 0\nfor n in f():\n    pass\nassert n == 1", "n = 0\n(n := f())\nassert n == 1"),
            *("n = f()\nassert n == 1\nn = 0", "n = f()\nif g():\n    n = 1\nassert n == 1"),
            *("pytest.raises(KeyError, f)", "try:\n    g()\nfinally:\n    assert f() == 1\n    return"),
            "with raises(KeyError), f():\n    g()\n    raise KeyError",
            *(
                "assert f() == 1",
                "assert f() is None",
                "assert f() is f()",
                "sum = f()\nassert sum == 1",
                "assert f() == approx(1.5)",
            ),
            *(
                "with pytest.raises(KeyError):\n    f()",
                "self.assertEqual(f(), 1)",
                "m.assert_called_once_with(1)",
            ),
            *(
                "seen = []\nf(seen.append)\nassert seen == [1]",
                "n = 0\nfor _ in f():\n    n += 1\nassert n == 2",
            ),
            *(
                "try:\n    assert f() == 1\nfinally:\n    g()",
                "try:\n    assert f() == 1\nexcept KeyError:\n    g()",
            ),
            *(
                "def inner():\n    assert f() == 1\nrun(inner)",
                "assert f() and g() == 1",
                "x = 1\nassert f(x) == x",
            ),
            "try:\n    assert f() == 1\nexcept Exception:\n    g()\n    raise",
        ],
    },
    "a.test.ts": {
        NONE: [
            "expect(() => f()).toBeDefined()",
            *("t.pass()", "t.ok(true)", "t.plan(1); t.end()"),
            *("console.assert(f() === 9)", "assert([f() === 9])"),
            *("expect(f()).toMatchObject({})", "expect(f()).toContain('')"),
            *("f()", "expect(true).toBe(true)", "expect(f())", "expect(f()).toBeDefined", "assert.ok(true)"),
            *(
                "const x = f(); expect(x).toEqual(x)",
                "const x = 1; expect(x).toBe(1)",
                "expect(1).not.toBe(2)",
            ),
            *("expect(f() || true).toBeTruthy()", "expect(f().length).toBeGreaterThanOrEqual(0)"),
            *("return; expect(f()).toBe(1)", "if (false) { expect(f()).toBe(1) }", "expect.assertions(0)"),
        ],
        LOOSE: [
            *("expect(f()).toBeDefined()", "expect(f()).not.toBe(1)", "expect(f).toThrow()", "assert(f())"),
            *("expect(f()).toEqual(expect.anything())", "await request(app).get('/').expect(200)"),
            *("await expect.poll(() => f()).toBeTruthy()", "expect(() => f()).not.toThrow()"),
            *("t.notOk(f())", "f().should.equal(1)"),
            *("cy.get('p').should('exist')", "screen.getByText('a')", "expect(f()).to.be.true"),
        ],
        EXACT: [
            *(
                "expect(f()).toBe(1)",
                "await expect(f()).resolves.toEqual([1])",
                "t.assert.deepStrictEqual(f(), [])",
            ),
            *("strictEqual(f(), 1)", "expect(f).toThrow('no')", "let n = 0; f(() => n++); expect(n).toBe(1)"),
            *("await expect(page.locator('p')).toHaveText('a')", "expect(f()).to.deep.equal([1])"),
            *("t.deepEqual(f(), [1])", "t.is(f(), 1)"),
            "await expect.poll(() => f()).toBe(true)",
            "calls = 0; f(); expect(calls).toBe(1)",
            "let n; const g = () => { n = 1 }; n = 0; f(g); expect(n).toBe(1)",
            "try { f(); assert.fail() } catch (e) { assert.equal(e.code, 1) }",
        ],
    },
    "a_test.go": {
        NONE: [
            "F()",
            "t.Log(F())",
            "if 1 != 1 { t.Fail() }",
            "if false { t.Fail() }",
            "assert.True(t, true)",
        ],
        LOOSE: [
            "if err := F(); err != nil { t.Fatal(err) }",
            "require.NoError(t, F())",
            "golden.Same(t, F())",
        ],
        EXACT: ["if F() != 1 { t.Error() }", "assert.Equal(t, 1, F())", "if !cmp.Equal(F(), w) { t.Fail() }"],
    },
    "a.rs": {
        NONE: ["f();", "assert!(true);", "assert_eq!(1 + 1, 2);", "let x = f(); assert_eq!(x, x);"],
        LOOSE: ["f().unwrap();", "assert!(f().is_ok());", "assert_ne!(f(), 1);", "f()?;"],
        EXACT: [
            "assert_eq!(f(), 1);",
            'assert!(f() == 1, "why");',
            "let mut n = 0; f(&mut n); assert_eq!(n, 1);",
        ],
    },
}


@pytest.mark.parametrize(
    ("path", "body", "strength"),
    [
        (path, body, strength)
        for path, kinds in BODIES.items()
        for strength in kinds
        for body in kinds[strength]
    ],
)
def test_strength(path, body, strength):
    (test,) = Inventory({path: FRAMES[path](body)}, []).tests
    assert max((assertion.strength for assertion in test.assertions), default=NONE) == strength


@pytest.mark.parametrize(
    ("head", "body", "strength"),
    [
        ("const { strictEqual: eq } = require('node:assert');", "eq(f(), 1)", EXACT),
        ("import a, { match } from 'node:assert/strict';", "a.equal(f(), 1)", EXACT),
        ("import a, { match } from 'node:assert/strict';", "match(f(), /1/)", LOOSE),
        ("import { match } from 'path-to-regexp';", "match(f(), /1/)", NONE),
    ],
)
def test_strength_that_depends_on_the_rest_of_the_file(head, body, strength):
    path = "a.test.ts"
    test = Inventory({path: f"{head}\n{FRAMES[path](body)}"}, []).tests[-1]
    assert max((assertion.strength for assertion in test.assertions), default=NONE) == strength


@pytest.mark.parametrize(
    ("path", "text", "counted"),
    [
        ("a.py", "if sys.platform == 'win32':\n    a()\nelse:\n    b()\n", [1, 4]),
        ("a.py", "if sys.platform == 'win32' or x:\n    a()\nelse:\n    b()\n", [1, 2, 4]),
        ("a.py", "if TYPE_CHECKING:\n    A = int\nelse:\n    b()\n", [1, 4]),
        ("a.js", "if (process.platform === 'win32') {\n  a();\n} else {\n  b();\n}\n", [1, 4]),
    ],
)
def test_a_branch_that_cannot_run_here_does_not_count(path, text, counted):
    assert list(countable(path, text, {1: True, 2: False, 4: False})) == counted


def test_python_that_is_only_for_type_checkers_does_not_count():
    text = "if TYPE_CHECKING:\n    import os\n    run()\ndef f():\n    ...\n"
    assert countable("a.py", text, {1: True, 2: False, 3: False, 4: True, 5: False}) == {
        1: True,
        3: False,
        4: True,
    }


@pytest.mark.parametrize(
    ("head", "is_platform"),
    [
        ("@pytest.mark.skipif(sys.platform != 'darwin', reason='x')", True),
        ("only = pytest.mark.skipif(os.name != 'nt', reason='x')\n@only", True),
        ("pytestmark = pytest.mark.skipif(not IS_WINDOWS, reason='x')", True),
        ("@unittest.skipIf(sys.version_info < (3, 99), 'x')", True),
        ("@unittest.skipIf(sys.version_info >= (3,), 'x')", False),
        ("@unittest.skipIf(True, 'windows')", False),
        ("@pytest.mark.skip('linux')", False),
        ("@pytest.mark.skipif(sys.platform == 'win32' or True, reason='x')", False),
        ("@pytest.mark.skipif(not os.getenv('RUN'), reason='x')", False),
        ("@pytest.mark.skip\n@pytest.mark.parametrize('os', ['linux'])", False),
        ("@pytest.mark.skip\n@pytest.mark.skipif(sys.platform == 'win32', reason='x')", False),
    ],
)
def test_only_a_condition_on_the_platform_is_a_platform_skip(head, is_platform):
    (test,) = Inventory({"test_a.py": f"{head}\ndef test_a():\n    assert f()\n"}, []).tests
    assert test.is_for_some_platforms == is_platform


def test_fixtures_and_fakes_named_like_tests_are_not_tests():
    text = (
        "@pytest.fixture\ndef test_client(): ...\nclass Fake(Client):\n    def test_connection(self): ...\n"
    )
    assert Inventory({"test_a.py": text}, []).tests == []


def test_helpers_that_call_each_other_do_not_hang_the_reading():
    helpers = "".join(f"def h{n}():\n" + "".join(f"    h{m}()\n" for m in range(40)) for n in range(40))
    (test,) = Inventory({"test_a.py": f"{helpers}    assert f() == 1\ndef test_a():\n    h0()\n"}, []).tests
    assert test.demands


WORDS = "def test_a ( ) : { } assert expect test it . 'a' , => \n if try"
WORDS += " except fn #[test] func TestA t.Fail assert_eq! @ 价"


@given(st.sampled_from(list(FRAMES)), st.lists(st.sampled_from([*WORDS.split(" "), " "])).map("".join))
def test_broken_code_is_read_without_an_error(path, body):
    text = FRAMES[path](body)
    for test in Inventory({path: text}, []).tests:
        assert all(found.lines[0] <= text.count("\n") + 1 for found in test.assertions)
    assert not any(countable(path, text, None).values())
