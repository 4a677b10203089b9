"""The words that people and orchestrators use to ask for a build."""

import pytest

from boss.builder.interface import BuildOptions
from boss.builder.request import parse
from boss.errors import SetupError
from tests.support.builds import SPEC, spec_text


@pytest.fixture
def ask(folder, monkeypatch):
    monkeypatch.chdir(folder.root)
    return lambda text: parse(folder.root, text, None, None, BuildOptions())


@pytest.mark.parametrize(
    ("text", "intent", "halts"),
    [
        ("Add a flag. Halt after planning.", "Add a flag.", True),
        ("Add a flag, and then stop after planning", "Add a flag", True),
        ("Add a flag\nHALT AFTER PLANNING\nBe brief", "Add a flag\n\nBe brief", True),
        ("添加一个选项，规划后停机。", "添加一个选项", True),
        ("Let users stop after planning", "Let users stop after planning", False),
        ("更新docs/a.md", "更新docs/a.md", False),
    ],
)
def test_the_phrase_that_halts_after_planning(ask, text, intent, halts):
    request = ask(text)
    assert (request.intent, request.options.halt_after_planning) == (intent, halts)


@pytest.mark.parametrize(
    "text", [f"/bmad-build-auto {SPEC}", f"{SPEC}. Halt after planning.", f"`{{project-root}}/{SPEC}`"]
)
def test_a_spec_in_an_orchestrators_prompt_is_not_taken_for_free_text(ask, folder, text):
    folder.write({SPEC: spec_text("draft")})
    assert ask(text).spec_file == SPEC


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_an_intent_file_reads_alike_however_it_was_saved(ask, folder, line_end):
    text = line_end.join(["\ufeff# 问候", "Greet.", "Halt after planning."])
    (folder.root / "ticket.md").write_bytes(text.encode())
    request = ask("ticket.md")
    assert (request.intent, request.options.halt_after_planning) == ("# 问候\nGreet.", True)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("bmad-dev-auto-result-1.md", "---\nstatus: done\n---\n", "result of a build"),
        ("old.md", spec_text("done").replace("\n", "\r"), "carriage return"),
        ("stories/1-a.md", "---\ntitle: a\n\tstatus: done\n---\n", r"its line 2 '\\tstatus: done'"),
    ],
)
def test_a_file_that_cannot_be_built_from_is_refused(ask, folder, name, text, cause):
    folder.write({name: text})
    with pytest.raises(SetupError, match=cause):
        ask(name)


@pytest.mark.parametrize(
    ("text", "slug", "title"),
    [
        ("Log in. It's slow.", "log-in-its-slow", "Log in. It's slow."),
        ("Add a flag. Name it well.", "add-a-flag", "Add a flag. Name it well."),
        ("Let users sign in", "let-users-sign-in", "Let users sign in"),
        (
            "TTLCache users cannot see or extend an entry's remaining lifetime without assigning it again",
            "ttlcache-users-cannot-see-or-extend",
            "TTLCache users cannot see or extend an entry's remaining lifetime without…",
        ),
    ],
)
def test_free_text_gives_a_short_name_and_title(ask, folder, text, slug, title):
    target = ask(text).target(folder.root, ".")
    assert (target.spec_file, target.title) == (f"spec-{slug}.md", title)


def test_a_missing_file_with_a_chinese_name_is_not_an_intent(ask):
    with pytest.raises(SetupError, match="no file docs/需求"):
        ask("docs/需求.md")
