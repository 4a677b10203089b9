"""Commands find the feature that is meant."""

import pytest

from tests.support.pipeline_rules import NO_BROWSER, REQUIREMENT
from tests.support.tested_projects import TINY_TOOLCHAIN


def test_the_feature_may_be_left_out_while_only_one_fits(project):
    assert "no feature here" in project.boss("stage", "check").stderr
    assert project.boss("init", "notes").code == 0
    assert project.boss("stage", "update", "1", "running").code == 0
    assert project.boss("stage", "check", "1").stdout.startswith("1 planning: running")
    assert project.boss("init", "tags").code == 0
    refused = project.boss("stage", "update", "1", "completed")
    assert (refused.code, "Name one of: notes, tags." in refused.stderr) == (2, True)
    assert project.boss("app", "status").stdout.startswith("The app is not running")
    assert project.boss("app", "status", "notes", "tags").code == 2


@pytest.mark.slow
def test_stop_ends_a_run_in_the_background_and_resume_continues_it(project):
    project.commit({".boss/config.toml": NO_BROWSER + TINY_TOOLCHAIN})
    assert project.boss("run", REQUIREMENT, "--agent", "host").code == 4
    (task,) = project.boss("next", "--json").json["tasks"]
    stopped = project.boss("stop")
    assert (stopped.code, "`boss resume " in stopped.stdout) == (0, True)
    assert project.boss("status", "--json").json["status"] == "interrupted"
    assert project.boss("stop").stdout.startswith("Nothing is running")
    assert project.boss("resume").code == 4
    assert [each["id"] for each in project.boss("next", "--json").json["tasks"]] == [task["id"]]
