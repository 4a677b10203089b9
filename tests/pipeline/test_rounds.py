"""A run ends although something outside it keeps changing the code."""

import pytest

from tests.support.pipeline_rules import run_pipeline

AMENDS_A_CHANGELOG = """#!/bin/sh
[ -n "$AMENDING" ] && exit 0
git log -1 --format=%s | grep -q '^docs' || exit 0
git log -1 --format=%s >> CHANGELOG.md
git add CHANGELOG.md && AMENDING=1 git commit --quiet --amend --no-edit
"""


@pytest.mark.slow
def test_a_hook_that_changes_the_code_at_every_commit_is_named_and_not_waited_out(project, script):
    project.write({".git/hooks/post-commit": AMENDS_A_CHANGELOG})
    hook = project.root / ".git/hooks/post-commit"
    hook.chmod(0o755)

    result = run_pipeline(project, script)

    assert (result.code, result.json["url"]) == (4, None), result.output
    assert "CHANGELOG.md" in result.json["reason"]
    assert "hook" in result.json["fix"]
    assert sum(name.endswith("qa-report") for name in script.ids) == 3
    hook.unlink()
    assert project.boss("resume").code == 0
