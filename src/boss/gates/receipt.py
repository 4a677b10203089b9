"""The receipt of a delivery: what was checked, on which commit and by which policy. And checking it again."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from boss.config.deploy import DeployConfig
from boss.config.gates import GatesConfig
from boss.config.load import Config
from boss.deploy.launch import Launch
from boss.errors import SetupError
from boss.gates.results import Gate, GateReport
from boss.gates.runner import run_gates
from boss.gates.subject import Subject
from boss.state.places import Place
from boss.state.records import CriterionRecord
from boss.system.files import read_text, write_atomic
from boss.system.git import Git

FILE_NAME = "receipt.json"


class Policy(msgspec.Struct, frozen=True):
    gates: GatesConfig
    deploy: DeployConfig


class Receipt(msgspec.Struct, frozen=True):
    version: Literal[1]
    commit: str
    base: str | None
    policy: Policy
    launch: Launch | None
    waivers: dict[str, str]
    removals: list[str]
    criteria: list[CriterionRecord]
    results: list[Gate]
    """Each check lists the commands that it ran."""

    @property
    def proofs(self) -> dict[str, list[str]]:
        checked = any(check.name == "criteria" for gate in self.results for check in gate.checks)
        return {row.id: row.tests for row in self.criteria if row.tests and checked}


async def write(subject: Subject, report: GateReport, criteria: Sequence[CriterionRecord]) -> None:
    """For HEAD. The caller commits it."""
    assert subject.documents is not None
    config, checks = subject.config, [check for gate in report.gates for check in gate.checks]
    receipt = Receipt(
        version=1,
        commit=await subject.git.head(),
        base=subject.base,
        policy=Policy(config.gates, config.deploy),
        launch=subject.launch,
        waivers={
            check.name: config.gates.waive.get(check.name, check.detail) for check in checks if check.waived
        },
        removals=list(subject.removals),
        criteria=list(criteria),
        results=report.gates,
    )
    write_atomic(subject.documents / FILE_NAME, msgspec.json.format(msgspec.json.encode(receipt)) + b"\n")


def read(place: Place) -> Receipt | None:
    path = place.folder / FILE_NAME
    try:
        return msgspec.json.decode(read_text(path), type=Receipt) if path.exists() else None
    except msgspec.DecodeError as error:
        raise SetupError(
            f"{path} is not a receipt that this Boss reads: {error}.", "Restore it from git."
        ) from error


async def repeat(place: Place, receipt: Receipt) -> GateReport:
    """Run the receipt's gates, by its policy, on a clean checkout of its commit."""
    git = Git(place.root)
    commit = await git.resolve(receipt.commit)
    if commit is None or (receipt.base and await git.resolve(receipt.base) is None):
        raise SetupError(
            f"This repository lacks the commit {receipt.commit[:12]} that the receipt is for, or its base.",
            "Fetch the full history. A rebase or squash since the delivery loses that commit.",
        )
    top, prefix = await git.text("rev-parse", "--show-toplevel"), await git.text("rev-parse", "--show-prefix")
    with tempfile.TemporaryDirectory(prefix="boss-verify-", ignore_cleanup_errors=True) as folder:
        clone = Path(folder).resolve() / "checkout"
        await git.raw("clone", "--quiet", "--shared", "--no-checkout", top, str(clone))
        await Git(clone).raw("checkout", "--quiet", "--detach", commit)
        root = clone / prefix
        subject = Subject(
            Git(root),
            Config(gates=receipt.policy.gates, deploy=receipt.policy.deploy),
            root,
            base=receipt.base,
            feature=Place(root, "feature", place.name),
            removals=receipt.removals,
            criteria=receipt.proofs,
            launch=receipt.launch,
            project=place.root,
        )
        return await run_gates([gate.name for gate in receipt.results], subject)


def lapsed(receipt: Receipt, now: GateReport) -> list[str]:
    """The checks that block now, and those that passed then and no longer do."""
    statuses = {(gate.name, check.name): check for gate in now.gates for check in gate.checks}
    passed_then = {
        (g.name, check.name) for g in receipt.results for check in g.checks if check.status == "passed"
    }
    keys = {key for key, check in statuses.items() if check.blocks}
    keys |= {key for key in passed_then if key not in statuses or statuses[key].status != "passed"}
    return [f"{gate} {check}" for gate, check in sorted(keys)]
