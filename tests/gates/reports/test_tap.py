from boss.gates.reports.tap import read_comments, read_points

NODE_TAP = """a.js
TAP version 14
# Subtest: adds
    ok 1 - should be equal
    # Subtest: inner
        ok 1 - two
        1..1
    ok 2 - inner # time=19.124ms
    1..2
ok 1 - adds # time=33.788ms

# Subtest: errs
    not ok 1 - should be equal
      ---
      compare: ===
      ...
    1..1
not ok 2 - errs # time=99.71ms
ok 3 - waits # SKIP
1..3

1
"""


def test_subtests_are_tests_and_their_assertions_are_not():
    cases = list(read_points(NODE_TAP, str))
    outcomes = {case.name: case.outcome for case in cases}
    assert outcomes == {"inner": "passed", "adds": "passed", "errs": "failed", "waits": "skipped"}
    assert "compare: ===" in cases[2].message


def test_a_file_that_crashes_fails_whatever_passed_before():
    cases = list(read_comments("a.js\nTAP version 13\n# adds\nok 1 equal\nError: boom\n\n1\n", str))
    assert [(case.name, case.outcome) for case in cases] == [("adds", "passed"), ("", "failed")]
    assert "Error: boom" in cases[1].message
