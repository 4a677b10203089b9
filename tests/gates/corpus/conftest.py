import os
from pathlib import Path

import pytest


@pytest.fixture
def node_modules(project):
    """Gives the project the packages that .ci/setup installs."""
    (project.root / "node_modules").symlink_to(Path(os.environ["BOSS_TOOLS"], "node-runners", "node_modules"))
