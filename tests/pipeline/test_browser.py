"""The browser that QA and the builder are offered."""

import subprocess

import pytest

from boss.pipeline import browser

PAGE = "<h1>Hi</h1><div style='width:600px'>wide</div><script>boom()</script>"


@pytest.mark.browser
def test_it_reports_what_a_user_would_meet_and_where_a_script_failed(tmp_path):
    (tmp_path / "page.html").write_text(PAGE)
    script = f"""page = new_page(375)
page.goto("{(tmp_path / "page.html").as_uri()}")
look(page, "{tmp_path}/home.png")
expect(page.get_by_role("heading")).to_have_text("Bye", timeout=100)
"""
    done = subprocess.run(browser.command(), shell=True, input=script, text=True, capture_output=True)

    assert done.returncode == 1
    for said in ("[script error] boom is not defined", "wider than the screen", "at line 4", 'heading "Hi"'):
        assert said in done.stdout
    assert (tmp_path / "home.png").read_bytes().startswith(b"\x89PNG")
