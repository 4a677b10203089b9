"""One address, and data that outlives every release."""

import asyncio
import contextlib
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from msgspec.structs import replace

from boss.deploy import app_runner, running
from boss.deploy.apps import Switch
from boss.deploy.shell import LaunchFailed
from boss.errors import SetupError
from boss.system import lock
from tests.support.apps import MIGRATE, START, add, app_of, configured, notes, released, seen, table
from tests.support.projects import Project


@pytest.fixture
def url(project):
    url = released(project, configured(keep=2) | notes(1)).url
    add(url, "milk")
    return url


def shows(version, *texts, columns=1, secret=None):
    return {"version": version, "notes": [*texts], "beside": [*texts], "columns": columns, "secret": secret}


def rows(backup):
    alone = shutil.copy(Path(backup["folder"], "data/notes.db"), Path(backup["folder"], "alone.db"))
    with contextlib.closing(sqlite3.connect(alone)) as database:
        return [text for (text,) in database.execute("SELECT text FROM notes")]


def test_releases_and_rollbacks_keep_the_address_and_the_data(project, url):
    first = project.git("rev-parse", "HEAD")
    assert released(project, notes(2, MIGRATE)).url == url
    project.write(notes(99))
    project.git("clean", "-xfdq")
    assert seen(url) == shows(2, "milk", columns=2)
    add(url, "eggs")

    status = project.boss("app", "rollback", "--json").json
    assert (status["url"], status["commit"], status["ahead"]) == (url, first, True)
    assert seen(url) == shows(1, "milk", "eggs", columns=2)
    assert [rows(backup) for backup in status["backups"]] == [["milk", "eggs"], ["milk"]]
    assert "no release before" in project.boss("app", "rollback").stderr
    assert not (app_of(project).data / "visited").exists()


@pytest.mark.slow
def test_a_rollback_with_data_saves_todays_first_and_old_releases_are_pruned(project, url):
    released(project, notes(2))
    released(project, notes(3))
    released(project, notes(4, MIGRATE))
    assert sorted(path.name for path in app_of(project).folder.glob("releases/*")) == ["3", "4"]
    add(url, "eggs")
    status = project.boss("app", "rollback", "--with-data", "--json").json
    assert seen(url) == shows(3, "milk")
    assert [rows(backup) for backup in status["backups"]] == [["milk", "eggs"], ["milk"]]
    assert len(list(app_of(project).folder.glob("backups/*"))) == 2


def test_a_lost_record_of_the_releases_does_not_get_their_data_pruned(project, url):
    app = app_of(project)
    beside = Path(app.state().current.root, "beside.txt")
    aside = (app.folder / "releases.json").rename(app.folder / "aside.json")
    try:
        with pytest.raises(SetupError, match=r"releases\.json is missing"):
            released(project, notes(2))
        assert beside.read_text() == "milk\n"
    finally:
        aside.replace(app.folder / "releases.json")


def test_a_release_that_fails_on_a_copy_of_the_data_never_touches_the_app(project, url):
    before = running.status(app_of(project))
    wipes = "if db.execute('DELETE FROM notes').rowcount: open('beside.txt', 'w'); raise SystemExit('no way')"
    with pytest.raises(LaunchFailed, match=r"(?s)on a copy of the data.*no way"):
        released(project, notes(2, wipes))
    assert (seen(url), running.status(app_of(project))) == (shows(1, "milk"), before)
    assert [path.name for path in app_of(project).folder.glob("*/[0-9]*")] == ["1"]


@pytest.mark.slow
def test_a_front_page_that_fails_on_the_data_is_not_released(project, url):
    broken = notes(2)["app.py"].replace('(DATA / "visited").touch()', "return self.send_error(500)")
    with pytest.raises(LaunchFailed, match="front page gave HTTP 500"):
        released(project, {"app.py": broken})
    assert seen(url) == shows(1, "milk")


def test_a_release_that_fails_after_the_switch_is_taken_back_with_its_migration(project, url):
    fails = (
        MIGRATE + "if IS_REAL: db.execute('DELETE FROM notes'); open('beside.txt', 'w'); raise SystemExit(7)"
    )
    with pytest.raises(LaunchFailed, match="exit 7"):
        released(project, notes(2, fails))
    assert seen(url) == shows(1, "milk")


@pytest.mark.slow
def test_no_build_reaches_the_data_and_its_files_do_not_replace_the_apps(project, url):
    build = 'rm -rf "${DATA_DIR:?}"/*; echo seed > beside.txt; git rev-parse HEAD > built.txt'
    released(project, configured(build=build) | notes(2))
    assert project.boss("app", "stop").stdout == "Stopped the app.\n"
    assert project.boss("app", "start", "--json").json["url"] == url
    released(project, notes(3))
    assert seen(url) == shows(3, "milk")
    built = Path(app_of(project).state().current.root, "built.txt").read_text()
    assert built.strip() == project.git("rev-parse", "HEAD")


@pytest.mark.slow
def test_secrets_reach_the_app_but_no_rehearsal_and_a_database_server_reaches_no_build(project, url):
    project.write({".env": "\ufeffAPP_SECRET='m4deUp 密码 77'\r\n"})
    released(
        project, notes(2, "assert IS_REAL == ('m4deUp' in open('.env').read() + os.environ['APP_SECRET'])")
    )
    assert seen(url) == shows(2, "milk", secret="m4deUp 密码 77")

    project.write({".env": "DATABASE_URL=postgres://db.invalid/shop\n"})
    only_for_real = notes(3, "assert IS_REAL and os.environ['DATABASE_URL']")
    delivery = released(project, configured(build='test -z "$DATABASE_URL"') | only_for_real)
    assert delivery.warnings == [
        "The outside database (DATABASE_URL) is not backed up, and the release was not rehearsed."
    ]


@pytest.mark.slow
def test_a_moved_project_keeps_its_app_and_a_copy_has_none(project, url, tmp_path):
    copy = Project(shutil.copytree(project.root, tmp_path / "copy"))
    assert copy.boss("app", "status").code == 1
    moved = Project(project.root.rename(tmp_path / "moved"))
    assert released(moved, notes(2)).url == url
    assert (seen(url), copy.boss("app", "status").code) == (shows(2, "milk"), 1)


@pytest.mark.slow
def test_named_apps_have_their_own_address_and_data(project, url):
    both = project.read(".boss/config.toml") + table("deploy.apps.admin", start=START)
    admin = released(project, {".boss/config.toml": both}, app="admin").url
    assert (seen(admin), seen(url)) == (shows(1), shows(1, "milk"))
    assert project.boss("app", "stop", "admin").code == 0
    assert project.boss("app", "status", "--json").json["url"] == url
    assert "The apps are: admin, main." in project.boss("app", "status", "shop").stderr


def test_a_runner_that_was_started_earlier_leaves_a_switch_to_its_own(project, url):
    app = app_of(project)
    switch = Switch(app.state().current, os.getpid(), app.state().port, was_running=True, backup=None)
    app.save(replace(app.state(), switch=switch))
    with lock.exclusive(app.lock_file("release"), what="A release"), pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(app_runner.run_app(app), 0.1))
    assert (app.state().switch, seen(url)) == (switch, shows(1, "milk"))
