"""From what was typed after `boss run` to the feature that it concerns, and a request."""

import itertools
import os
import re
from pathlib import Path

import msgspec

from boss.documents import frontmatter, sections
from boss.documents.placeholders import is_written
from boss.documents.spec_edits import shortened
from boss.errors import SetupError
from boss.pipeline import delivered_product
from boss.pipeline.request import MAX_REQUIREMENT_BYTES, FeatureRequest, Roles
from boss.runs import lifecycle
from boss.state.run_dirs import RESERVED_NAMES, RunDirectory, feature_dir
from boss.system.files import read_text
from boss.system.names import SAFE_NAME, slugify

_HTML_COMMENT = re.compile(r"\A\s*<!--.*?-->", re.DOTALL)
_DOCUMENT_SUFFIXES = (".md", ".txt", ".markdown", ".rst")


def to_request(
    root: Path,
    requirement: str | None,
    feature: str | None,
    *,
    app: str,
    pack: str | None,
    roles: Roles | None,
    continue_from: int | None,
) -> tuple[RunDirectory, FeatureRequest, list[str]]:
    """The last value lists the project's file that the requirement came from, if any."""
    if app and not SAFE_NAME.fullmatch(app):
        raise SetupError(f"{app!r} cannot be an app's name.", "Use lower-case letters and digits.")
    roles = roles or ("auto" if pack is None else "full")
    if not (feature or continue_from) and (delivered := delivered_product.feature_of_app(root, app)):
        feature = delivered.name
    name_is_provisional = feature is None and roles == "auto" and not continue_from
    if requirement is None and continue_from:
        run_dir = feature_dir(root, feature or _only_feature(root))
        text, requirement_files = _earlier_requirement(run_dir), list[str]()
    else:
        text, requirement_files = read_requirement(requirement or "", root)
        run_dir = _unclaimed_dir(root, text) if name_is_provisional else feature_dir_for(root, feature, text)
    is_change = not continue_from and _is_change(run_dir, text)
    if pack is None:
        pack = _last_pack(run_dir) if is_change else "default"
    if not app and delivered_product.has_receipt(run_dir):
        app = delivered_product.app_of(run_dir)
    request = FeatureRequest(
        text,
        pack,
        roles,
        continue_from=continue_from or 1,
        name_is_provisional=name_is_provisional,
        app=app,
        amends_product=is_change,
    )
    return run_dir, request, requirement_files


def to_next_change(run_dir: RunDirectory, requirement: str) -> FeatureRequest:
    """The dashboard has no options, so a change made there keeps those of the feature's last run."""
    last, text = _last_request(run_dir), _validated_requirement(requirement)
    if not (last and _is_change(run_dir, text)):
        raise SetupError("That is no change to a delivered product.", "Say what should be different.")
    app = delivered_product.app_of(run_dir)
    return msgspec.structs.replace(
        last,
        requirement=text,
        roles="auto",
        continue_from=1,
        name_is_provisional=False,
        amends_product=True,
        app=app,
    )


def read_requirement(argument: str, root: Path) -> tuple[str, list[str]]:
    """The requirement, and the project's file that it came from, if any."""
    requirement_files = []
    if os.path.isfile(argument):  # noqa: PTH113 (Path.is_file raises on text too long to be a name)
        path = Path(argument).resolve()
        requirement_files = [path.relative_to(root).as_posix()] if path.is_relative_to(root) else []
        argument = read_text(path)
    elif len(argument.split()) == 1 and argument.lower().endswith(_DOCUMENT_SUFFIXES):
        raise SetupError(f"There is no file {argument}.", "Check the path, or give the requirement as text.")
    return _validated_requirement(argument), requirement_files


def _validated_requirement(requirement: str) -> str:
    text = requirement.encode(errors="replace").decode().strip()
    if len(text.encode()) > MAX_REQUIREMENT_BYTES:
        raise SetupError("The requirement is longer than the limit of 100 kB.", "Split it into features.")
    if not any(character.isalnum() for character in text):
        raise SetupError(
            "The requirement is empty.", 'Say what to build: boss run "a bookmarks API with tags"'
        )
    return text


def title_of(requirement: str) -> str:
    shown = _HTML_COMMENT.sub("", frontmatter.body(requirement))
    lines = [*shown.splitlines(), *requirement.splitlines()]
    return shortened(next((line.strip("# \t") for line in lines if any(map(str.isalnum, line))), ""), 200)


def feature_dir_for(root: Path, feature: str | None, requirement: str) -> RunDirectory:
    name = feature if feature is not None else slugify(title_of(requirement), fallback="feature")
    return feature_dir(root, f"{name}-feature" if feature is None and name in RESERVED_NAMES else name)


def _unclaimed_dir(root: Path, requirement: str) -> RunDirectory:
    """Two requirements may begin alike. Only the same one again leads to the same feature."""
    first = feature_dir_for(root, None, requirement)
    others = (feature_dir(root, f"{first.name}-{number}") for number in itertools.count(2))
    return next(
        run_dir
        for run_dir in itertools.chain([first], others)
        if not (record := lifecycle.read_record(run_dir)) or record.request.get("requirement") == requirement
    )


def _is_change(run_dir: RunDirectory, requirement: str) -> bool:
    """The same words again are no change, and are refused as a repeat."""
    return delivered_product.has_receipt(run_dir) and requirement != _earlier_requirement(run_dir)


def _last_request(run_dir: RunDirectory) -> FeatureRequest | None:
    record = lifecycle.read_record(run_dir)
    return msgspec.convert(record.request, FeatureRequest) if record else None


def _last_pack(run_dir: RunDirectory) -> str:
    """A clone has no record of the last run, only its report."""
    if request := _last_request(run_dir):
        return request.pack
    report = run_dir.folder / "qa-report.md"
    front = frontmatter.split(read_text(report), str(report))[0] if report.exists() else {}
    return str(front.get("pack") or "default")


def _earlier_requirement(run_dir: RunDirectory) -> str:
    """What a feature that is being continued was started with; failing that, its PRD's summary."""
    if request := _last_request(run_dir):
        return request.requirement
    prd = run_dir.folder / "prd.md"
    if not is_written(prd):
        return run_dir.name
    front, body = frontmatter.split(read_text(prd), str(prd))
    return str(front.get("requirement") or sections.summary(body) or title_of(body) or run_dir.name)


def _only_feature(root: Path) -> str:
    names = sorted(path.parent.name for path in root.glob(".boss/*/prd.md"))
    if len(names) != 1:
        raise SetupError("It is not clear which feature to continue.", "Name it with --feature.")
    return names[0]
