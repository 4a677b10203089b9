"""The real agent CLIs, against a scripted model server on loopback."""

import httpx
import pytest

from tests.support.build_rules import work_answer
from tests.support.model_server.bench import bench
from tests.support.pipeline_rules import CONFIG, PROOFS, REQUIREMENT, SERVER, auto_rules, pipeline_rules


@pytest.mark.clis
def test_from_requirement_to_url(folder, tmp_path, monkeypatch):
    folder.write(CONFIG)
    with bench("claude", tmp_path / "bench", monkeypatch) as model:
        result = folder.boss(
            "run",
            REQUIREMENT,
            "--roles",
            "full",
            "--quick",
            "--json",
            "--agent",
            model.agent(*pipeline_rules()),
        )
        asked = set(model.ids)

    assert result.code == 0, result.output
    assert httpx.get(result.json["url"], trust_env=False).text == "Hello, world!"
    assert {"plan-1/prd", "story-2/implement", "release-1/launch-1/deploy-report"} <= asked
    assert folder.git("show", "HEAD:server.py") == SERVER["server.py"].strip()
    assert folder.is_clean()


@pytest.mark.clis
@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_the_mend_is_made_in_its_own_worktree_and_not_in_the_builders(cli, folder, tmp_path, monkeypatch):
    folder.write(CONFIG)
    finding = {"title": "No notes", "severity": "medium", "evidence": "None."}
    mended = work_answer(resolutions=[{"id": "REV-1", "outcome": "fixed", "tests": PROOFS["AC-1.1"]}])
    rules = [
        {"id": "*/code-review", "answer": {"findings": [finding]}},
        {"id": "story-repair-1/implement", "run": "echo Notes > NOTES.md", "answer": mended},
        {"id": "*/fix-*", "answer": {"blocked": "The mend did not reach its worktree."}},
    ]
    with bench(cli, tmp_path / "bench", monkeypatch) as model:
        agent = model.agent(*rules, *auto_rules())
        result = folder.boss("run", REQUIREMENT, "--quick", "--skip-deploy", "--agent", agent)

    assert result.code == 0, result.output
    assert folder.git("show", "HEAD:NOTES.md") == "Notes"
