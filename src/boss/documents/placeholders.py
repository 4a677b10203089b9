"""Telling a document that someone wrote from one that only holds its place."""

import re
from pathlib import Path

from boss.errors import SetupError
from boss.system.files import plain_text, read_text

_NOT_PROSE = re.compile(
    r"\A\s*---\n.*?^---$|<!--.*?(?:-->|\Z)|^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`",
    re.DOTALL | re.MULTILINE,
)
# Headings, rules, and the lines of boss-skill's stubs.
_FRAME = re.compile(
    r"#.*|[-|:*_= ]*"
    r"|> 此文件将由.*填充.*|- \*\*(功能名称|创建日期)\*\*[：:].*|- \*\*状态\*\*[：:] ?待填充"
)
_NAME = re.compile(r"\{\{ *[A-Z][A-Z0-9_]* *\}\}")
_BLANK = re.compile(_NAME.pattern + r"|(?:^[-*>]|^\d+\.|^|[：:|]) *\[[^\[\]\n]{2,80}\] *(?:$|\|)")
_TEMPLATE_SHARE = 0.2
_TEMPLATE_BLANKS = 5
_TEMPLATE_NAMES = 10


def stub(title: str, author: str) -> str:
    return f"# {title}\n\n<!-- Placeholder. {author} writes this document. -->\n"


def is_placeholder(text: str) -> bool:
    """True for an empty file, a stub from `boss init` or boss-skill, and a template that nobody filled in."""
    text = "\n".join(plain_text(text).splitlines())
    prose = _NOT_PROSE.sub(
        lambda found: "" if found[0].lstrip().startswith(("---", "<!--")) else "code", text
    )
    lines = [line for line in map(str.strip, prose.split("\n")) if not _FRAME.fullmatch(line)]
    if len(set(_NAME.findall(prose))) >= _TEMPLATE_NAMES:
        return True
    blanks = sum(bool(_BLANK.search(line)) for line in lines)
    return blanks == len(lines) or blanks >= max(_TEMPLATE_BLANKS, _TEMPLATE_SHARE * len(lines))


def is_written(path: Path) -> bool:
    """Whether an artifact holds someone's work. One that Boss cannot read is taken to."""
    try:
        return path.is_file() and not is_placeholder(read_text(path))
    except SetupError:
        return True
