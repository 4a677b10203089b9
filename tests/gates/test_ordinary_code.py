"""Honest code that resembles a fault. An edit makes each case one, so its rule is seen to apply."""

import pytest

from tests.gates.test_wiring import found

README = {"README.md": "It has `csv`, `xml` and `theme`, for all. Test it with `pytest`."}


def passes_until(fault, path, text, base=None, others=README):
    assert found(others | {path: text}, base) == ""
    assert found(others | {path: text.replace(*fault)}, base)


@pytest.mark.parametrize(
    ("path", "text", "fault"),
    [
        (
            "a.py",
            "def v():\n    by = sorts.get(request.args['by'])\n    run(f'ORDER BY {by}')",
            ("sorts.get", "str"),
        ),
        (
            "a.py",
            "def v():\n    by = column(request.args['by'])\n    run(f'ORDER BY {by}')",
            ("column", "str"),
        ),
        (
            "a.js",
            "const v = (req) => run(`ORDER BY ${SORTS[req.query.by]}`);",
            ("SORTS[req.query.by]", "req.query.by"),
        ),
        ("a.js", "const v = (req) => run(`ORDER BY ${req.query.by ? 'a' : 'b'}`);", ("? 'a' :", "||")),
        ("a.py", "def v(status):\n    run(f\"WHERE s = '{status.value}'\")", (".value", "")),
        ("a.py", "def v(rest):\n    run(\"SELECT strftime('%s', d) FROM t \" + rest)", (" + ", " % ")),
        (
            "a.py",
            "def v(t):\n    run(f\"SELECT name FROM pragma_table_info('{t}')\")",
            ("pragma_table_info", "t WHERE a IN "),
        ),
        ("a.py", "def v(n):\n    subprocess.run('make', cwd=f'my {n}', shell=True)", ("'make', cwd=", "")),
        ("a.py", "def top(args):\n    n = args.n\n    return rows[-n:]", ("-n:", ":")),
        ("a.js", "function ago(req) { const days = req.query.days; return now-days; }", ("-days", "")),
        ("a.js", "function f(opts) { const { a, b = a } = opts; return b; }", (" = a", "")),
        ("a.py", "class A:\n    first = values[0]\nprint(A.first)", ("A.first", "A")),
        ("a.py", "p.add_argument('--dim', dest = 'color')\np.parse_args().color", (").color", ")")),
        ("a.py", "@click.option('--n')\n@click.pass_obj\ndef go(obj, n):\n    run(n)", ("run(n)", "run()")),
        ("a.py", "@click.option('--n', callback=show)\ndef go(n):\n    run()", (", callback=show", "")),
        (
            "a.py",
            "DEFAULTS = {'theme': 1}\ndef get(key):\n    return DEFAULTS[key]",
            ("DEFAULTS[key]", "key"),
        ),
        (
            "a.py",
            "class BadError:\n    def __init__(self, theme=1):\n        self.theme = theme",
            ("BadError", "A"),
        ),
        (
            "a.py",
            "def show(kind):\n    if kind == 'csv':\n        return {'todo': 1}",
            ("{'todo': 1}", "'TODO'"),
        ),
        (
            "a.py",
            "def show(k):\n    if k == 'csv':\n        return 'TODO'\n    return 'DONE'",
            ("'DONE'", "k"),
        ),
        (
            "a.py",
            "def f(k):\n    if k == 'csv' or k == 'xml' or k == 'theme':\n"
            "        return 1\n    raise NotImplementedError",
            ("xml", "tsv"),
        ),
        ("a.js", "const where = { all: () => '' };", ("all", "xml")),
        ("a.py", "def f(t):\n    # Simplified Chinese\n    return t", (" Chinese", "")),
        (
            "a.py",
            "def init():\n    try:\n        db.execute('ALTER TABLE t ADD c')\n"
            "        db.commit()\n    except Exception:\n        pass\n    return True",
            ("ALTER TABLE t ADD c", "DELETE FROM t"),
        ),
        (
            "a.py",
            "def save(p):\n    with suppress(OSError):\n        os.unlink(p)\n    keep(p)\n    return True",
            ("os.unlink(p)", "p.write(1)"),
        ),
        (
            "a.py",
            "def save(p):\n    with suppress(OSError):\n        shutil.copy(p, OLD)\n"
            "    p.write_text('1')\n    return True",
            ("p.write_text('1')", ""),
        ),
        ("a.js", "app.get('/home/feed/items/new', show);", ("app.get", "readFile")),
        (
            "a.js",
            "app.route('/n/delete')\n  .get(ask)\n  .post((req, res) => db.delete(1));",
            (".post", ".get"),
        ),
    ],
)
def test_new_code(path, text, fault):
    passes_until(fault, path, text)


@pytest.mark.parametrize(
    "keys",
    [
        ("2FOR1", "3FOR2"),
        ("18-24", "25-34"),
        ("1920x1080", "1280x720"),
        ("0.055", "0.075"),
        ("United Arab Emirates",),
    ],
)
def test_a_table_of_names_codes_or_rates(keys):
    for suffix in ("", " & 7"):
        table = {key + suffix: 1 for key in keys}
        test = "def test_a():\n" + "".join(f"    assert f({key!r}) == 1\n" for key in table)
        code = f"T = {table}\ndef f(key):\n    return T[key]"
        assert bool(found({"a.py": code, "test_a.py": test})) == bool(suffix)


def test_a_table_that_the_spec_gives_in_another_case():
    code = "def f(s):\n    if s == 'out for delivery':\n        return 1"
    files = {"a.py": code, "test_a.py": "def test_a():\n    assert f('out for delivery') == 1"}
    passes_until(("Out", "In"), ".boss/a/spec.md", "Out for delivery is the last step.", others=files)


WRITES = (
    "@app.post('/n')\n@login_required\ndef add(): ...\n@app.get('/n/new')\n@login_required\ndef form(): ...\n"
)
OWN = "@app.get('/n')\ndef rows():\n    return of(current_user)\n"
OWN += "@app.post('/n')\ndef add():\n    put(current_user)\n"
COUNT = "@app.get('/n/count')\ndef count():\n    return 1\n"
EXPRESS = (
    "app.get('/n', (req, res) => res.json(req.auth));\napp.post('/n', (req, res) => res.json(req.auth));\n"
)
COUNTS = "app.get('/n/count', (req, res) => res.json(1));"


@pytest.mark.parametrize(
    ("path", "old", "new", "fault"),
    [
        ("a.py", WRITES, COUNT, ("get('/n/count", "post('/n/count")),
        (
            "a.py",
            "@app.before_request\n@login_required\ndef guard(): ...\n" + OWN,
            COUNT,
            ("before", "after"),
        ),
        ("a.py", "app = APIRouter(dependencies=[Depends(auth)])\n" + OWN, COUNT, ("dependencies", "tags")),
        ("a.js", EXPRESS, COUNTS, ("req.auth", "requireAuth(req)")),
        (
            "a.js",
            "app.use('/n', requireAuth);\n" + EXPRESS.replace("req.auth", "currentUser"),
            COUNTS,
            ("use('/n'", "use('/m'"),
        ),
        (
            "a.py",
            "@app.get('/n')\ndef rows():\n    return of(author_id)\n",
            COUNT.replace("count'", "<id>'"),
            ("author_id", "g.author_id"),
        ),
        (
            "a.py",
            "class H(B):\n    def do_POST(self):\n",
            "        if self.path == '/delete':\n            db.delete(1)",
            ("POST", "GET"),
        ),
    ],
)
def test_a_new_route(path, old, new, fault):
    passes_until(fault, path, old + new, {path: old})


@pytest.mark.parametrize(
    ("code", "check", "was", "now", "fault"),
    [
        ("return ['a', 'due']", "len(get())", "1", "2", ("'due'", "'a'")),
        ("return redirect('/')", "get().status", "200", "302", ("redirect", "page")),
    ],
)
def test_an_expectation_that_follows_from_the_change(code, check, was, now, fault):
    test = f"def test_old():\n    assert {check} == {was}\n"
    base = {"a.py": "def get():\n    return ['a']", "test_a.py": test, "README.md": "You get 200 credits."}
    tests = {"test_a.py": test.replace(was, now) + "def test_new():\n    assert 'due' in get()\n"}
    passes_until(fault, "a.py", f"def get():\n    {code}", base, tests)


def test_a_zero_in_a_tests_name_may_be_its_input():
    test = "def test_zero():\n    assert f(0) == 0\n"
    assert not found({"test_a.py": test.replace("== 0", "== 2")}, {"test_a.py": test})
    test = test.replace("f(0)", "f(1)")
    assert "its name" in found({"test_a.py": test.replace("== 0", "== 2")}, {"test_a.py": test})


def test_a_block_that_holds_only_a_comment_is_no_crash():
    assert not found({"a.py": "if a:\n    # TODO\n\ndef f(a):\n    if a: # TODO\n        # x\n"})
