import asyncio
import os
import re
import subprocess
import sys

import pytest

from boss.system import ignored, worktrees
from boss.system.git import Git
from tests.support.projects import Project


@pytest.fixture
def copy(project, tmp_path):
    def copied(wanted=(), pass_env=()):
        root = asyncio.run(worktrees.add(Git(project.root), tmp_path / "tree", "main"))
        return Project(root), asyncio.run(ignored.copy(Git(project.root), root, wanted, pass_env))

    return copied


def test_ignored_files_are_copied_beside_tracked_ones_and_stay_out_of_commits(project, copy):
    project.commit({".gitignore": ".env\n*.local\nnode_modules/\n", "conf/app.toml": "tracked"})
    project.write({".env": "KEY=1", "conf/app.local": "mine", "node_modules/a/index.js": "a"})
    project.write({"conf/app.toml": "edited", "notes/draft.txt": "untracked", "notes/b.local": "b"})
    (project.root / "node_modules/link").symlink_to("a")
    os.mkfifo(project.root / "node_modules/pipe")
    tree, left_out = copy()
    wanted = {".env": "KEY=1", "conf/app.local": "mine", "conf/app.toml": "tracked", "notes/b.local": "b"}
    assert {name: tree.read(name) for name in wanted} == wanted
    assert str((tree.root / "node_modules/link").readlink()) == "a"
    assert (tree.is_clean(), left_out) == (True, [])


def test_a_story_cannot_change_the_projects_dependencies(project, copy):
    project.commit({".gitignore": "node_modules/\n"})
    project.write({"node_modules/a.js": "old"})
    copy()[0].write({"node_modules/a.js": "new"})
    assert project.read("node_modules/a.js") == "old"


def test_run_state_is_not_copied(project, copy):
    project.write({".boss/.meta/epic/a/.gitignore": "*", ".boss/.meta/epic/a/journal.db": "x"})
    project.write({".boss/shop/.meta/.gitignore": "*", ".boss/shop/.meta/journal.db": "x"})
    assert list(copy()[0].root.rglob("journal.db")) == []


def test_what_is_large_is_named_and_left_unless_it_is_a_dependency_or_asked_for(project, copy, monkeypatch):
    monkeypatch.setattr(ignored, "LIMIT_BYTES", 10)
    project.commit({".gitignore": "data/\nmodels/\nnode_modules/\n"})
    project.write(
        {f"{folder}/{name}": "123456" for folder in ("data", "models", "node_modules") for name in "ab"}
    )
    tree, left_out = copy(["mod*/"])
    assert left_out == ["data"]
    assert {path.parent.name for path in tree.root.glob("*/a")} == {"models", "node_modules"}


def test_a_copied_virtual_environment_runs_the_worktrees_code(project, copy):
    project.commit({".gitignore": ".venv/\n", "src/shop.py": "print(__file__)"})
    venv = project.root / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "_shop.pth").write_text(f"{project.root}/src\n")
    (venv / "bin/shop").write_text(f"#!{venv}/bin/python\nimport shop\n")
    (venv / "bin/shop").chmod(0o755)
    tree, _ = copy()
    assert subprocess.check_output([tree.root / ".venv/bin/shop"], text=True) == f"{tree.root}/src/shop.py\n"


def test_the_apps_data_stays_behind_unless_it_is_named(project, copy):
    data = {
        "shop.db": "",
        "shop.db-wal": "",
        "var/store": "SQLite format 3\0",
        "var/pg/PG_VERSION": "",
        "uploads/a": "",
    }
    needed = {"var/rates.json": "{}", "node_modules/mime/types.db": "", "fixture.db": ""}
    project.commit({".gitignore": "*.db*\nvar/\nuploads/\nnode_modules/\nlink\n"})
    project.write(data | needed)
    (project.root / "link").symlink_to(project.root / "var")
    tree, _ = copy(["fixture.db"])
    assert {name for name in data | needed if (tree.root / name).exists()} == set(needed)
    assert (tree.root / "link").resolve() == tree.root / "var"


def test_a_copy_of_dotenv_has_stand_ins_for_secrets_and_no_way_to_the_apps_data(project, copy, tmp_path):
    kept = [
        "DEBUG=1 # on",
        "KEY_FILE=certs/key.pem",
        "CACHE=redis://:pw@localhost",
        "MY_TOKEN=named1234",
        "OTHER_KEY=${SECRET_KEY}",
    ]
    lines = [
        "\ufeffexport SECRET_KEY = 'made-up-Ab12=' # rotate",
        'PRIVATE_KEY="made\r\nup"',
        "# OLD_KEY=made-up",
        "SMTP=smtp://me:madeUp@mail.invalid",
        "DATABASE_URL=postgres://app:made-up@db.invalid/prod",
        "DB_HOST=db.invalid",
        f"FILE=sqlite:///{project.root}/shop.db",
    ]
    (tmp_path / "real").write_bytes("\r\n".join([*lines, *kept, ""]).encode())
    project.commit({".gitignore": ".env.local\n"})
    (project.root / ".env.local").symlink_to(tmp_path / "real")
    tree, _ = copy(pass_env=["MY_*"])
    text = (tree.root / ".env.local").read_bytes().decode()
    assert not re.search("made|db.invalid", text)
    assert re.match(r"export SECRET_KEY = '\d{4}-\d\d-\d{4}=' # rotate\r\n", text)
    assert text.endswith("\r\n".join([f"FILE=sqlite:///{tree.root}/shop.db", *kept, ""]))
