"""What each role returns. Whatever Boss acts on is a typed field, never a line of the document."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from boss.deploy.launch import Launch

Text = Annotated[str, Meta(min_length=1)]
Color = Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$")]
Developer = Literal["backend", "frontend", "both"]
Markdown = Annotated[str, Meta(description="The whole document, in Markdown.")]
PlanArtifact = Literal["prd.md", "architecture.md", "ui-spec.md"]
Severity = Literal["critical", "high", "medium", "low"]
Evidence = Annotated[str, Meta(description="The steps, what should happen, and what does.")]
_SAMPLE_DATA = (
    "local only, else empty. One shell command that fills an empty $DATA_DIR with sample data and an account "
    "of each kind, and prints how to sign in as each. Empty if there is none."
)


class Document(Struct, frozen=True):
    document: Markdown


class OpenQuestion(Struct, frozen=True):
    text: str
    default: Annotated[str, Meta(description="The answer that the plan follows.")]
    choices: Annotated[list[str], Meta(description="Two to four short answers, the default among them.")] = []


class Scoped(Struct, frozen=True, kw_only=True):
    """What a planner tells the owner. Each item is one short line in the owner's words."""

    title: Annotated[Text, Meta(description="The product's or feature's short name.")]
    name: Annotated[str, Meta(description="For its folder: one to three English words, as in team-wiki.")] = (
        ""
    )
    has_ui: Annotated[bool, Meta(description="Whether a graphical interface is added or changed.")]
    will_build: Annotated[list[str], Meta(description="At most eight lines.")] = []
    left_out: Annotated[list[str], Meta(description="What they might expect and will not get.")] = []
    assumptions: Annotated[list[str], Meta(description="What you chose for them, and did not ask.")] = []
    questions: Annotated[list[OpenQuestion], Meta(description="At most five.")] = []
    first_steps: Annotated[list[str], Meta(description="From the first start to the first real use.")] = []


class Prd(Scoped, frozen=True, kw_only=True):
    document: Markdown


class ColorPair(Struct, frozen=True):
    use: str
    text: Color
    background: Color


class UiSpec(Document, frozen=True):
    color_pairs: Annotated[list[ColorPair], Meta(min_length=1)]


class Objection(Struct, frozen=True):
    artifact: PlanArtifact
    reason: Text


class Ruling(Struct, frozen=True):
    """An edit to a document of the plan, which Boss makes."""

    artifact: PlanArtifact
    replaces: Annotated[str, Meta(description="The passage that is wrong, copied exactly. Empty to add.")]
    text: Annotated[str, Meta(description="What stands there instead, or the line to add.")]


class Critique(Document, frozen=True, kw_only=True):
    rulings: list[Ruling] = []
    left_out: Annotated[
        list[str] | None, Meta(description="The whole new list of what is left out, or null if it stands.")
    ] = None


class TechReview(Critique, frozen=True, kw_only=True):
    verdict: Literal["approved", "rejected"]
    objections: Annotated[list[Objection], Meta(description="What must be rewritten. Empty if approved.")]


class Slice(Struct, frozen=True):
    id: Annotated[str, Meta(pattern="^[0-9]{1,4}$", description='"1", "2" and so on.')]
    title: Text
    description: Text
    depends_on: list[str]
    criteria: Annotated[list[str], Meta(description="Ids from the PRD.")]


class PlannedStory(Slice, frozen=True):
    role: Developer


class Plan(Scoped, frozen=True, kw_only=True):
    prd: Markdown
    architecture: Markdown
    ui_spec: Annotated[str, Meta(description="The whole document; empty without a graphical interface.")] = ""
    stories: Annotated[list[Slice], Meta(description="Empty if it can be built in one sitting.")] = []
    launch: Launch
    sample_data: Annotated[str, Meta(description=_SAMPLE_DATA)] = ""
    removed_tests: Annotated[
        list[str], Meta(description="Existing tests (path::name) that the request makes obsolete.")
    ] = []


class Tasks(Document, frozen=True):
    stories: Annotated[list[PlannedStory], Meta(min_length=1, max_length=500)]


class Bug(Struct, frozen=True):
    id: Annotated[Text, Meta(description="BUG-1, BUG-2 and so on.")]
    title: Text
    severity: Severity
    status: Literal["open", "fixed"]
    evidence: Evidence
    role: Annotated[Developer, Meta(description="Where the fault lies.")] = "both"

    @property
    def blocks(self) -> bool:
        return self.status == "open" and self.severity in ("critical", "high")


class Proof(Struct, frozen=True):
    id: str
    tests: list[str]


class QaReport(Document, frozen=True):
    bugs: list[Bug]
    criteria: Annotated[list[Proof], Meta(description="Only the criteria whose tests you correct.")] = []
    first_steps: Annotated[list[str], Meta(description="For the owner, as they worked for you.")] = []
    left_out: Annotated[
        list[str] | None,
        Meta(description="The PRD's list of what is left out, corrected; null if it stands."),
    ] = None


class Retest(Struct, frozen=True):
    summary: Annotated[str, Meta(description="What you tried and saw, in a few lines.")]
    bugs: list[Bug]


class Defect(Struct, frozen=True):
    title: Text
    severity: Severity
    evidence: Annotated[str, Meta(description="file:line, what triggers it, and what then goes wrong.")]


class CodeReview(Struct, frozen=True):
    findings: list[Defect]


class DeployPlan(Document, frozen=True):
    launch: Launch
    sample_data: Annotated[str, Meta(description=_SAMPLE_DATA)] = ""
