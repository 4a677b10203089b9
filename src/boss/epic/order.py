"""What a story's builder is given, and what it hands back. Plain data, so that it can travel."""

import msgspec

from boss.builder.assignment import Assignment, BuildResult
from boss.documents.stories import Story


class Order(msgspec.Struct, frozen=True):
    name: str
    """Never used twice, and safe as a folder and as a git ref."""
    folder: str
    story: Story
    base: str
    """The commit to start from."""
    assignment: Assignment


class Built(msgspec.Struct, frozen=True):
    result: BuildResult
    commit: str
    spec_files: dict[str, bytes] = msgspec.field(name="papers")
    """The record and any patch that it cites, by path. They reach the project even if the commit does not."""
