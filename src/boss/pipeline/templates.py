"""The seven templates, and whether a document fills one in."""

import re
from pathlib import Path

from boss.documents import frontmatter, sections
from boss.errors import SetupError
from boss.pipeline.request import Language
from boss.system.files import read_text, write_atomic

ARTIFACTS = (
    *("prd.md", "architecture.md", "ui-spec.md", "tech-review.md"),
    *("tasks.md", "qa-report.md", "deploy-report.md"),
)
PROJECT_FOLDER = ".boss/templates"
_BUILT_IN = Path(__file__).parent / "templates"
_PLACEHOLDER = re.compile(r"\{\{\s*([A-Z][A-Z0-9_]*)\s*\}\}")
_COMMENT = re.compile(r"<!--.*?-->\n?", re.DOTALL)
_NUMBERING = re.compile(r"^(?:\d+(?:\.\d+)*[.、]?\s+|\d+[.、]|[一二三四五六七八九十]+、)")


def artifact_name(name: str) -> str:
    """From `prd`, `prd.md` or `prd.md.template`."""
    artifact = name.lower().removesuffix(".template").removesuffix(".md") + ".md"
    if artifact not in ARTIFACTS:
        raise SetupError(f"There is no template called {name!r}.", f"Choose from {', '.join(ARTIFACTS)}.")
    return artifact


def resolve(artifact: str, root: Path, language: Language) -> Path:
    """The project's copy if it has one, else the built-in template."""
    own = root / PROJECT_FOLDER / f"{artifact}.template"
    return own if own.is_file() else _BUILT_IN / language / own.name


def load(artifact: str, root: Path, language: Language) -> str:
    """The template's body. Its front matter is dropped, since Boss writes that."""
    path = resolve(artifact, root, language)
    body = without_front_matter(read_text(path))
    if not sections.find(body, *sections.SUMMARY_TITLES):
        raise SetupError(
            f"{PROJECT_FOLDER}/{path.name} has no summary section.",
            "Add `## Summary` or `## 摘要`: later roles read that first.",
        )
    return body


def copy_to_project(root: Path, language: Language = "en") -> list[str]:
    """Copy each template that the project does not have yet, and return their names."""
    missing = [name for name in ARTIFACTS if not (root / PROJECT_FOLDER / f"{name}.template").exists()]
    for name in missing:
        write_atomic(root / PROJECT_FOLDER / f"{name}.template", read_text(resolve(name, root, language)))
    return missing


def without_front_matter(text: str) -> str:
    # Placeholders make a template's front matter invalid YAML, so it is cut off unread.
    return frontmatter.body(text).strip()


def tidy(document: str, template: str) -> str:
    """An author's text without front matter, and without the template's own comments."""
    for comment in _COMMENT.findall(template):
        document = document.replace(comment, "")
    return without_front_matter(document)


def validation_errors(document: str, template: str) -> list[str]:
    """Each missing or empty section, and each placeholder that is still there."""
    written = {_plain(section.title): section.text for section in sections.sections(document)}
    found = [] if sections.summary(document) else ["The summary section is missing or empty."]
    for section in sections.sections(template):
        required = section.level == 2 and section.title not in sections.SUMMARY_TITLES
        if required and not _PLACEHOLDER.search(section.title) and not written.get(_plain(section.title)):
            found.append(f"The section `## {section.title}` is missing or empty.")
    left = set(_PLACEHOLDER.findall(document)) & {"PLACEHOLDER", *_PLACEHOLDER.findall(template)}
    return found + [f"The placeholder {{{{{name}}}}} is still there." for name in sorted(left)]


def _plain(title: str) -> str:
    return re.sub(r"\W", "", _NUMBERING.sub("", title)).casefold()
