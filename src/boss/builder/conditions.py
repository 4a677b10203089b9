"""The conditions that stop a build. Orchestrators match these words exactly."""

from enum import StrEnum


class Condition(StrEnum):
    NO_AGENT = "no subagents"
    UNCLEAR_INTENT = "unclear intent"
    BLOCKED_SPEC = "blocked spec supplied"
    DROPPED = "dropped plan supplied"
    NO_STORIES = "no stories.yaml found"
    UNKNOWN_STORY = "story id not found in stories.yaml"
    AMBIGUOUS_STORY = "ambiguous story file match"
    BLOCKED_STORY = "story already blocked"
    UNKNOWN_STATUS = "unrecognized status in existing story file"
    NO_EPIC_SPEC = "no epic spec found"
    EPIC_CONTEXT = "context compilation verification failed"
    PREVIOUS_STORY = "missing previous-story continuity decision"
    DIRTY_TREE = "working tree not clean"
    READ_ONLY_REPOSITORY = "version-control metadata not writable"
    INTENT_GAP = "intent gap"
    NOT_READY = "spec failed ready-for-development standard"
    SPEC_GONE = "missing spec_file before implementation"
    HANDOFF_CONFLICT = "handoff conflicts with spec"
    VERIFICATION = "implementation verification failed"
    MATRIX_AMBIGUITY = "matrix ambiguity"
    MATRIX_AUDIT = "matrix test audit failed"
    NO_LENSES = "no active review layers"
    REVIEW_INCOMPLETE = "review not completed"
    PATCH_VERIFICATION = "patch verification failed"
    NO_CONVERGENCE = "review repair loop exceeded 5 iterations (non-convergence)"
    CANNOT_COMMIT = "finalization left repository dirty"
    ACTIVATION = "activation step failed"
    MERGE_CONFLICT = "merge conflict"
    MERGE_CHECK = "merge check failed"
    MERGE_REFUSED = "merge commit refused"


NOT_STARTED = (Condition.DIRTY_TREE, Condition.READ_ONLY_REPOSITORY)
"""After these, Boss commits nothing: not even the record of the halt."""
_AN_AGENT_MAY_NAME = (
    Condition.NO_AGENT,
    Condition.INTENT_GAP,
    Condition.MATRIX_AMBIGUITY,
    Condition.HANDOFF_CONFLICT,
)


class BuildBlocked(Exception):
    """Ends a build as blocked. `detail` is Markdown for the person who takes over."""

    def __init__(self, condition: Condition, detail: str) -> None:
        super().__init__(f"{condition}: {detail}")
        self.condition = condition
        self.detail = detail


def declined(reason: str, otherwise: Condition) -> BuildBlocked:
    """For an agent that declined its task: the condition that its reason opens with, or `otherwise`."""
    opening = reason.lower().lstrip("`*\"' ")
    return BuildBlocked(
        next((name for name in _AN_AGENT_MAY_NAME if opening.startswith(name)), otherwise), reason
    )
