"""The branch that a run lands on in place of the person's."""

import msgspec

from boss.state.journal import Journal, Key


class OwnBranch(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    base: str
    """The branch that it is meant to be merged into."""
    fork_commit: str = msgspec.field(name="fork")
    """The commit that it began at."""
    why: str = ""
    """Why the work is here, if the person did not ask for that."""
    wants_pr: bool = msgspec.field(default=False, name="pr")
    pushed_commit: str = msgspec.field(default="", name="pushed")
    """The last commit that Boss pushed."""
    pr_number: int = msgspec.field(default=0, name="number")
    """Its pull request on GitHub."""
    pr_url: str = msgspec.field(default="", name="url")


_KEY = Key("own-branch", OwnBranch)


def load_own_branch(journal: Journal) -> OwnBranch | None:
    return journal.get(_KEY)


def save(journal: Journal, branch: OwnBranch) -> OwnBranch:
    journal.put(_KEY, branch)
    return branch


def forget(journal: Journal) -> None:
    journal.delete(_KEY)
