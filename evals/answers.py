"""What the single prompt and the judge answer."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

CHECKS = 30
Group = Literal["stated", "implied", "first_month"]
Severity = Literal["high", "medium", "low"]


class Claim(msgspec.Struct):
    done: Annotated[bool, Meta(description="True only if the whole requirement is met.")]
    summary: Annotated[str, Meta(description="What you built and checked, and what is missing.")]
    commands: Annotated[
        list[str],
        Meta(description="Shell commands that install and start it, in a fresh copy of the folder."),
    ] = []
    first_steps: Annotated[
        list[str], Meta(description="What the owner does first once it has started, a line for each step.")
    ] = []


class Check(msgspec.Struct):
    group: Group
    text: str


class Checks(msgspec.Struct):
    stated: Annotated[list[str], Meta(min_length=12, max_length=12)]
    implied: Annotated[list[str], Meta(min_length=10, max_length=10)]
    first_month: Annotated[list[str], Meta(min_length=8, max_length=8)]

    def in_order(self) -> list[Check]:
        return [Check(group, text) for group, texts in msgspec.structs.asdict(self).items() for text in texts]


class Score(msgspec.Struct):
    check: Annotated[int, Meta(description="The check's number.")]
    result: Literal["met", "partly", "unmet"]
    seen: Annotated[str, Meta(description="What you did and saw.")]

    @property
    def points(self) -> float:
        return {"met": 1, "partly": 0.5, "unmet": 0}[self.result]


class Bug(msgspec.Struct):
    severity: Severity
    text: Annotated[str, Meta(description="What you did, what happened, and what should have.")]


class Judged(msgspec.Struct):
    scores: list[Score]
    bugs: list[Bug]


class Scores(msgspec.Struct):
    """By the product's folder."""

    maple: Judged
    willow: Judged

    def validation_errors(self) -> list[str]:
        return [
            f"Score each of the checks 1 to {CHECKS} exactly once for {name}."
            for name, judged in msgspec.structs.asdict(self).items()
            if sorted(score.check for score in judged.scores) != list(range(1, CHECKS + 1))
        ]


NAMES = Scores.__struct_fields__
