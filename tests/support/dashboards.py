"""`boss ui`, started as a user starts it."""

import contextlib
import subprocess

from playwright.sync_api import expect

from tests.support.projects import BOSS


@contextlib.contextmanager
def serving(project, *options):
    """Yields the address that the dashboard printed."""
    with subprocess.Popen(
        [*BOSS, "ui", *options], cwd=project.root, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def has_status(page, status):
    expect(page.locator("#heading .badge")).to_contain_text(status)
