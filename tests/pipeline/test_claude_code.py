"""The real Claude Code CLI, against a scripted model server on loopback."""

import httpx
import pytest

from tests.support.model_server.bench import bench
from tests.support.pipeline_rules import CONFIG, REQUIREMENT, SERVER, pipeline_rules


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
