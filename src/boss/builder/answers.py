"""What agents answer during a build. The descriptions are shown to them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

ChangeType = Literal["feature", "bugfix", "refactor", "chore"]
Severity = Literal["high", "medium", "low"]
Judgement = Literal["high", "medium", "low", "false", "maybe-false"]
Action = Literal["intent_gap", "bad_spec", "patch", "defer", "reject"]


class Scenario(Struct, frozen=True):
    scenario: str
    input: str
    expected: str
    on_error: Annotated[str, Meta(description="How a failure is handled; empty if none is expected.")] = ""


class Criterion(Struct, frozen=True):
    """One acceptance criterion. Leave out the words given, when and then themselves."""

    given: str
    when: str
    then: str


class Command(Struct, frozen=True):
    command: Annotated[str, Meta(description="One shell line, run in the project folder; exit 0 passes.")]
    expected: str = ""


class Design(Struct, frozen=True):
    code_map: Annotated[list[str], Meta(description="Each: `path` -- its part in this change.")] = []
    tasks: Annotated[list[str], Meta(description="In order, tests included. Each: `path` -- action.")] = []
    acceptance: list[Criterion] = []
    notes: Annotated[str, Meta(description="Only decisions that are not obvious, with the reason.")] = ""
    verification: list[Command] = []
    removed_tests: Annotated[
        list[str], Meta(description="Existing tests (path::name) that the intent makes obsolete.")
    ] = []


class Plan(Struct, frozen=True):
    title: Annotated[str, Meta(description="The change in a few words.")]
    type: ChangeType = "feature"
    route: Literal["oneshot", "full"] = "full"
    route_reason: Annotated[str, Meta(description="One sentence, with the estimated lines of change.")] = ""
    problem: str = ""
    approach: Annotated[str, Meta(description="What will be true afterwards, in a few sentences.")] = ""
    always: Annotated[list[str], Meta(description="Rules that any solution must keep.")] = []
    never: Annotated[list[str], Meta(description="What is out of scope or forbidden.")] = []
    matrix: Annotated[list[Scenario], Meta(description="Each row will need a passing automated test.")] = []
    design: Design = field(default_factory=Design)
    context: Annotated[list[str], Meta(description="Paths of documents that the implementer must read.")] = []
    multiple_goals: Annotated[bool, Meta(description="The intent holds goals that could ship apart.")] = False
    open_questions: Annotated[
        list[str], Meta(description="Normally empty. Any entry stops the build until a person answers.")
    ] = []


class Amendment(Struct, frozen=True):
    changes: Annotated[str, Meta(description="What you amended, and the mistake that it prevents.")]
    design: Annotated[Design, Meta(description="The whole revised design, not only what changed.")]


class Proof(Struct, frozen=True):
    id: Annotated[str, Meta(description="A matrix row or a criterion, by the id in the task.")]
    tests: Annotated[list[str], Meta(description="Each as path/to/file::test name.")]


class Proofs(Struct, frozen=True):
    proofs: list[Proof]


class Correction(Struct, frozen=True):
    command: Annotated[str, Meta(description="The spec's verification command, exactly as written.")]
    replacement: Annotated[str, Meta(description="One shell line that checks the same thing.")]
    reason: str


class WorkReport(Struct, frozen=True):
    summary: Annotated[str, Meta(description="What you changed, in two or three sentences.")]
    files: Annotated[list[str], Meta(description="Paths that you added, changed or deleted.")] = []
    proofs: list[Proof] = []
    corrections: Annotated[list[Correction], Meta(description="Normally empty.")] = []
    risks: Annotated[list[str], Meta(description="What you could not check, or left undone.")] = []
    commit_subject: Annotated[
        str, Meta(description="One line for the whole change, in the style of the repository's history.")
    ] = ""
    discovery: Annotated[
        str,
        Meta(description="Normally empty. What you found that makes a later story wrong as it is written."),
    ] = ""


class UnplannedReport(WorkReport, frozen=True):
    title: Annotated[str, Meta(description="The change in a few words.")] = ""
    type: ChangeType = "feature"


class Resolution(Struct, frozen=True):
    id: Annotated[str, Meta(description="The finding's id, as in the task.")]
    outcome: Annotated[
        Literal["fixed", "rejected", "deferred"],
        Meta(description="rejected: you checked, and it is no fault. deferred: it is real, and you left it."),
    ]
    severity: Severity = "medium"
    reason: Annotated[str, Meta(description="One sentence.")] = ""
    tests: Annotated[list[str], Meta(description="That show the fix. Each as path/to/file::test name.")] = []


class MendReport(WorkReport, frozen=True):
    resolutions: Annotated[list[Resolution], Meta(description="One for each finding.")] = []


class Reworded(Struct, frozen=True):
    id: Annotated[str, Meta(description="An existing id, or a new one in the user story that fits.")]
    text: Annotated[str, Meta(description="One line: what a user observes. Empty retires the criterion.")]


class Edit(Struct, frozen=True):
    document: Literal["prd.md", "architecture.md", "ui-spec.md"]
    replaces: Annotated[str, Meta(description="The outdated passage, copied exactly. Empty to add.")]
    text: str


class Revision(Struct, frozen=True):
    """What Boss is to change in the product's documents, beyond what earlier answers asked."""

    criteria: list[Reworded] = []
    edits: Annotated[list[Edit], Meta(description="For all that is not a criterion.")] = []


class RevisingReport(UnplannedReport, frozen=True):
    revision: Revision = Revision()


class RevisingMendReport(MendReport, frozen=True):
    revision: Revision = Revision()


class ReviewFinding(Struct, frozen=True):
    summary: Annotated[str, Meta(description="One problem, in one sentence.")]
    location: Annotated[str, Meta(description="file:line, if it has one.")] = ""
    evidence: Annotated[str, Meta(description="What triggers it, and what then goes wrong.")] = ""


class Findings(Struct, frozen=True):
    findings: list[ReviewFinding]


class Verdict(Struct, frozen=True):
    finding: Annotated[int, Meta(description="The finding's number.")]
    evidence: Annotated[str, Meta(description="What you checked and saw; or what would settle a doubt.")]
    verdict: Judgement
    route: Action
    group: Annotated[str, Meta(description="A label shared by findings with one root cause, or empty.")] = ""
    remedy: Annotated[
        str, Meta(description="patch: the fix. bad_spec: what the spec must say. intent_gap: the question.")
    ] = ""
    if_true: Annotated[Severity, Meta(description="For maybe-false: how bad it would be.")] = "low"
    carried: Annotated[bool, Meta(description="The triage log has it already, for unchanged code.")] = False


class Triage(Struct, frozen=True):
    verdicts: list[Verdict]
    keep: Annotated[list[str], Meta(description="With bad_spec: what the rebuild should preserve.")] = []
    risk: Annotated[str, Meta(description="What could still be wrong once the patches are in.")] = ""


class EpicContext(Struct, frozen=True):
    title: Annotated[str, Meta(description="The epic's title.")]
    goal: str = ""
    stories: Annotated[list[str], Meta(description="Each story's number and title.")] = []
    requirements: list[str] = []
    decisions: Annotated[list[str], Meta(description="Technical decisions that bind this epic.")] = []
    interaction: Annotated[list[str], Meta(description="User-experience patterns, if any.")] = []
    dependencies: Annotated[list[str], Meta(description="Between stories, and on other epics.")] = []


class Notes(Struct, frozen=True):
    notes: Annotated[str, Meta(description="What you did, and what later work needs to know.")]
