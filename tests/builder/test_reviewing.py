"""Lenses, and each route of the triage, through the command line."""

from tests.support.build_rules import plan_answer, work_answer
from tests.support.builds import GREET, INTENT, SPEC, finds, judges, spec_text

QUICK = ("--review", "quick")
AMEND = {"id": "*amend", "answer": {"changes": "Names are trimmed first.", "design": plan_answer()["design"]}}


def test_the_four_lenses_run_together_and_get_the_diff_as_a_path(builds, tmp_path):
    meet = (
        f"mktemp -p {tmp_path} here.XXXX; until [ $(ls {tmp_path}/here.* | wc -l) = 4 ]; do sleep 0.05; done"
    )
    copy = f"cp .boss/.meta/*/change.diff {tmp_path}/diff.$$"
    builds.done(
        INTENT,
        "--review",
        "thorough",
        rules=[{"id": "review/*", "run": f"{meet}; {copy}", "answer": {"findings": []}}],
    )
    diff = next(tmp_path.glob("diff.*")).read_text()
    assert ("+def greet" in diff, "intent-contract" in diff) == (True, False)
    prompts = {call["id"]: call["prompt"] for call in builds.script.calls if call["kind"] == "review"}
    assert all("change.diff" in prompt and "def greet" not in prompt for prompt in prompts.values())
    assert [name for name, prompt in prompts.items() if SPEC in prompt] == ["review/edge-case-hunter"]
    assert INTENT in prompts["review/intent-alignment"]
    assert all("No findings is a good answer" in prompt for prompt in prompts.values())


def test_reviewers_get_no_lock_file_or_generated_file(builds, tmp_path):
    unread = dict.fromkeys(["uv.lock", "web/package-lock.json", "web/a.min.js", "api.txt"], "UNREAD\n")
    files = GREET | unread | {".gitattributes": "api.txt linguist-generated\n"}
    copy = {"id": "review/*", "run": f"cp .boss/.meta/*/change.diff {tmp_path}", "answer": {"findings": []}}
    builds.done(INTENT, rules=[copy], files=files)
    diff = (tmp_path / "change.diff").read_text()
    assert ("+def greet" in diff, "UNREAD" in diff) == (True, False)
    assert set(unread) <= set(builds.project.git("ls-files").split())


def test_by_default_the_implementer_judges_the_findings(builds):
    outcomes = [{"id": str(n), "outcome": o} for n, o in enumerate(["fixed", "deferred", "rejected"], 1)]
    outcomes.append({"id": "lint", "outcome": "fixed"})  # no finding, and no reason for another call
    mend = {"id": "mend", "answer": work_answer(resolutions=outcomes)}
    found = finds("review/quick", "Untrimmed", "Older", "Imagined")
    assert "Untrimmed" in builds.blocked("patch verification failed", INTENT, rules=[found, mend]).result

    spec = builds.done(INTENT, rules=[found, mend | {"write": {"greet.py": "patched"}}])
    assert builds.script.ids[-4:] == ["plan", "implement", "review/quick", "mend"]
    assert builds.project.git("show", "HEAD:greet.py") == "patched"
    assert [item.summary for item in spec.deferred] == ["Older"]
    assert "Rejected: Imagined" in spec.result


def test_patch_defer_and_reject(builds):
    old = "deferred:\n- an older item # kept\n"
    builds.project.commit({SPEC: spec_text("ready-for-dev", old)})
    verdicts = [("high", "patch", {"remedy": "Trim it."}), ("medium", "defer"), ("false", "patch")]
    answer = work_answer(proofs={"1": ["test_a.py::test_a"]}, summary="Trimmed.", risks=["Not run."])
    patch = {"id": "patch", "write": {"greet.py": "patched"}, "answer": answer}
    rules = [finds("review/quick", "Untrimmed", "Old: #1", "Imagined"), judges("triage", *verdicts), patch]
    spec = builds.done(SPEC, *QUICK, rules=rules)
    assert builds.script.ids == ["implement", "review/quick", "triage", "patch"]
    assert ("Trim it." in builds.prompt("patch"), "Imagined" in builds.prompt("patch")) == (True, False)
    assert builds.project.git("show", "HEAD:greet.py") == "patched"
    assert [(item.summary, item.severity) for item in spec.deferred] == [
        ("an older item", ""),
        ("Old: #1", "medium"),
    ]
    assert old in builds.project.read(SPEC)
    assert "`[false]` `[reject]` Imagined — Checked." in spec.section("Review Triage Log")
    assert "Rejected: Imagined" in spec.result
    assert spec.followup_review_recommended
    said = ["implementing: Made the change.", "after review: Trimmed.", "after review: Not run."]
    assert all(f"{words}\n" in f"{spec.result}\n" for words in said)
    assert "test_a" not in spec.body  # a finding's number is no row of the matrix


def test_a_finding_without_a_verdict_goes_back(builds):
    both = judges("triage~1", ("false", "reject"), ("false", "reject"))
    builds.done(
        INTENT, *QUICK, rules=[finds("review/quick", "A", "B"), judges("triage", ("false", "reject")), both]
    )
    assert "finding 2 has 0 verdicts" in builds.prompt("triage~1")


def test_bad_spec_reverts_amends_and_rebuilds(builds):
    verdicts = judges("triage", ("high", "bad_spec"), ("low", "patch"), keep=["The wording."])
    again = {"id": "round-2/implement", "write": {"better.py": "x = 1\n"}, "answer": work_answer()}
    spec = builds.done(INTENT, *QUICK, rules=[finds("review/quick", "Wrong", "Typo"), verdicts, AMEND, again])
    assert builds.script.ids[4:] == ["round-2/amend", "round-2/implement", "round-2/review/quick"]
    assert builds.project.git("ls-files", "*.py") == "better.py"
    assert builds.project.git("show", f"{builds.saved_refs()[0]}:greet.py") == GREET["greet.py"].strip()
    assert "KEEP: The wording." in spec.section("Spec Change Log")
    assert (spec.value("review_loop_iteration"), "Nobody is greeted." in spec.contract) == ("1", True)


def test_intent_gap_saves_a_patch_that_can_be_applied_and_reviewed(builds):
    verdicts = judges("triage", ("low", "bad_spec"), ("medium", "intent_gap", {"remedy": "Which name?"}))
    spec = builds.blocked("intent gap", INTENT, *QUICK, rules=[finds("review/quick", "A", "B"), verdicts])
    patch = SPEC.replace(".md", ".intent-gap-1.patch")
    assert all(patch in text for text in (spec.result, spec.section("Review Triage Log")))
    assert "Which name?" in spec.result
    assert builds.project.is_clean()
    assert not (builds.project.root / "greet.py").exists()
    builds.project.git("apply", patch)
    builds.project.write(
        {SPEC: builds.project.read(SPEC).replace("status: 'blocked'", "status: 'in-review'")}
    )
    builds.done(SPEC, *QUICK)
    assert builds.project.git("ls-files", "*.py") == "greet.py"


def test_an_intent_gap_in_work_that_the_build_did_not_do_leaves_it_and_says_so(builds):
    builds.project.commit({SPEC: spec_text("in-review")})
    builds.project.write(GREET)
    rules = [finds("review/quick", "A"), judges("triage", ("high", "intent_gap"))]
    assert "still in the project" in builds.blocked("intent gap", SPEC, *QUICK, rules=rules).result
    builds.project.git("apply", "--reverse", SPEC.replace(".md", ".intent-gap-1.patch"))
    assert builds.project.is_clean()


def test_a_follow_up_never_reverts_what_is_committed(builds):
    baseline = builds.project.git("rev-parse", "HEAD")
    builds.project.commit(GREET | {SPEC: spec_text("done", f"baseline_revision: '{baseline}'\n")})
    builds.project.commit({"later.py": "x = 1\n"})
    rules = [finds("review/quick", "Wrong"), judges("triage", ("high", "bad_spec")), AMEND]
    builds.done(SPEC, *QUICK, rules=rules, files={"better.py": "x = 2\n"})
    assert builds.project.git("ls-files", "*.py").split() == ["better.py", "greet.py", "later.py"]


def test_a_patch_that_changes_nothing_does_not_cure_a_high_finding(builds):
    idle = [finds("review/quick", "Data loss"), {"id": "patch", "answer": work_answer()}]
    rules = [*idle, judges("triage", ("high", "patch"))]
    assert "Data loss" in builds.blocked("patch verification failed", INTENT, *QUICK, rules=rules).result
    rules = [*idle, judges("triage", ("low", "patch"))]
    assert "its findings stand" in builds.done(INTENT, *QUICK, rules=rules).result
