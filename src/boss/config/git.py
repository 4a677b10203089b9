"""`[git]`: the repository's conventions, and pull requests."""

import re

from boss.config.table import Table

_FIELDS = {"subject": ("summary", "type", "ticket"), "branch": ("name", "ticket")}


class GitConfig(Table, frozen=True):
    subject: str = ""
    """A template for every commit's subject. Empty: in the style of the history."""
    branch: str = ""
    """A template for the name of every branch that Boss makes."""
    pr: bool = False
    remote: str = "origin"
    github: str = ""
    """The GitHub host of the remote, where its address does not tell."""

    def __post_init__(self) -> None:
        for key, fields in _FIELDS.items():
            used = set(re.findall(r"\{(.*?)\}", template := getattr(self, key)))
            if template and (fields[0] not in used or used - set(fields) or not template.isprintable()):
                first, *others = (f"{{{name}}}" for name in fields)
                raise ValueError(
                    f"`git.{key}` is one line that has {first}, and may have {', '.join(others)}"
                )
