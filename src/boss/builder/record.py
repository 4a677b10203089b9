"""The spec of a running build. The journal has its text, and Boss writes the file from that."""

from collections.abc import Callable
from pathlib import Path

from boss.documents import frontmatter
from boss.documents.specs import Spec, parse_spec
from boss.runs.run import Run
from boss.system.files import write_atomic

Change = Callable[[str], str]


class Record:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self._text = text
        self._spec: Spec | None = None

    @property
    def text(self) -> str:
        """As of the last edit, so that a resumed run decides as the first one did."""
        return self._text

    @property
    def spec(self) -> Spec:
        self._spec = self._spec or parse_spec(self.path, self._text)
        return self._spec

    async def edit(self, run: Run, name: str, change: Change = str, /, **values: object) -> None:
        """A step that applies `change` to the text, then sets `values` in its front matter."""

        async def apply() -> str:
            text = frontmatter.update(change(self._text), values, str(self.path))
            write_atomic(self.path, text)
            return text

        self._text, self._spec = await run.step(name, str, apply), None
