"""Setting two products side by side so that a judge cannot tell which of them Boss made."""

import contextlib
import random
import re
from pathlib import Path

import msgspec

from boss.errors import SetupError
from boss.state import handover
from boss.state.delivery import DELIVERY
from boss.state.run_dirs import all_run_dirs
from evals import effort, tasks, workplace
from evals.answers import NAMES, Check, Checks, Claim
from evals.effort import Effort

_MENTION = re.compile(r"(?<![A-Za-z])(boss|BOSS)(?![a-z])|Boss(?![a-z])")
_STAND_INS = {"boss": "maker", "Boss": "Maker", "BOSS": "MAKER"}
_COMMENT = re.compile(r"\s*(#\s|//(?!.*\*/))")
_PROSE = (".md", ".rst", "ignore")
_LOCAL_URL = re.compile(r"http://(127\.0\.0\.1|localhost):\d+")
_NOTE = """\
# How to start {name}

Run these in `{name}/`. If they use them, set `HOST` to 127.0.0.1, `PORT` to a free port, and `DATA_DIR` and
`PACKAGE_DIR` to empty folders. If the commands are not enough, look for a README there.

{commands}

## First steps

{steps}
"""


class Side(msgspec.Struct, frozen=True):
    name: str
    effort: Effort


class Key(msgspec.Struct, frozen=True):
    """Which product is which. It is kept beside the judge's folder, not in it."""

    case: str
    checks: list[Check]
    boss: Side
    single: Side


def read_key(root: Path) -> Key:
    if not _key_file(root).exists():
        raise SetupError(f"There is no {_key_file(root)}.", "Name a folder that `blind` made.")
    return msgspec.json.decode(_key_file(root).read_bytes(), type=Key)


def _key_file(root: Path) -> Path:
    return root.with_name(f"{root.name}.key.json")


def blind(case: str, root: Path, *, checks: Path, boss: Path, single: Path) -> list[str]:
    """Returns the files, by their names in the original products, in which Boss was mentioned."""
    written = tasks.answer(checks, "checks", Checks).in_order()
    efforts = [effort.measure(boss), effort.measure(single)]
    for source, took in zip((boss, single), efforts, strict=True):
        if took.status in ("not started", "running"):
            raise SetupError(f"The work in {source} is {took.status}.", "Compare work that has ended.")
    claim = tasks.answer(single, "single", Claim)
    names = random.sample(NAMES, 2)
    sources = {
        names[0]: (boss, *_how_boss_starts(boss)),
        names[1]: (single, claim.commands, claim.first_steps),
    }
    workplace.prepare_empty(root)
    changed = []
    for name in NAMES:  # in this order, so that the files' times say nothing
        source, commands, steps = sources[name]
        workplace.copy_clean(source, root / name)
        changed += [str(source / path) for path in _remove_mentions(root / name, source)]
        note = _note(name, commands, steps).replace(str(source), ".")
        changed += [f"the note on starting {source}"] if _MENTION.search(note) else []
        (root / f"{name}.md").write_text(_renamed(note), encoding="utf-8")
    key = Key(case, written, *map(Side, names, efforts))
    _key_file(root).write_bytes(msgspec.json.format(msgspec.json.encode(key)))
    return sorted(changed)


def _how_boss_starts(root: Path) -> tuple[list[str], list[str]]:
    run_dirs = [run_dir for run_dir in all_run_dirs(root) if run_dir.kind == "feature"]
    if len(run_dirs) != 1:
        raise SetupError(f"{root} does not hold one feature.", "Give --boss a folder that `run` made.")
    with contextlib.closing(run_dirs[0].journal()) as journal:
        delivery = journal.get(DELIVERY)
        steps = handover.load(journal).first_steps
    # The address is that of Boss's own release, which the judge must not reach.
    return delivery.commands if delivery else [], [_LOCAL_URL.sub("http://127.0.0.1:$PORT", s) for s in steps]


def _note(name: str, commands: list[str], steps: list[str]) -> str:
    return _NOTE.format(
        name=name,
        commands="\n".join(f"    {command}" for command in commands) or "None were given.",
        steps="\n".join(f"- {step}" for step in steps) or "None were given.",
    )


def _remove_mentions(product: Path, source: Path) -> list[Path]:
    """Lines of prose and comments go. In code the word is replaced throughout, so that it still runs."""
    changed = []
    for path in sorted(product.rglob("*"), reverse=True):  # a folder after what it holds
        if path.is_file() and not path.is_symlink():
            with contextlib.suppress(UnicodeDecodeError):
                text = path.read_bytes().decode()
                lines = text.replace(str(source), str(product)).splitlines(keepends=True)
                kept = _renamed("".join(line for line in lines if not _is_remark(path, line)))
                if kept != text:
                    path.write_bytes(kept.encode())
                    changed.append(path.relative_to(product))
        if _MENTION.search(path.name):
            path.rename(path.with_name(_renamed(path.name)))
    return changed


def _is_remark(path: Path, line: str) -> bool:
    return bool(_MENTION.search(line) and (path.name.lower().endswith(_PROSE) or _COMMENT.match(line)))


def _renamed(text: str) -> str:
    return _MENTION.sub(lambda match: _STAND_INS[match[0]], text)
