import re

import pytest

from boss.errors import SetupError
from boss.pipeline import templates
from boss.pipeline.request import language_of

TEMPLATE = "# {{NAME}}\n\n## Summary\n\n<!-- Be brief. -->\n{{SUMMARY}}\n\n## 1. Data\n\n{{DATA}}\n"


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("artifact", templates.ARTIFACTS)
def test_a_built_in_template_is_accepted_only_once_filled(artifact, language, tmp_path):
    template = templates.load(artifact, tmp_path, language)
    assert "The placeholder {{SUMMARY}} is still there." in templates.validation_errors(template, template)
    filled = templates.tidy(re.sub(r"\{\{\w+\}\}", "text", template), template)
    assert templates.validation_errors(filled, template) == []
    assert "<!--" not in filled


@pytest.mark.parametrize("artifact", templates.ARTIFACTS)
def test_both_languages_ask_for_the_same_things(artifact, tmp_path):
    english, chinese = (
        re.findall(r"\{\{\w+\}\}", templates.load(artifact, tmp_path, each)) for each in ("en", "zh")
    )
    assert english == chinese


@pytest.mark.parametrize(
    ("document", "faults"),
    [
        ("## summary\nShort.\n## DATA\nRows.", []),
        ("## 摘要\n短。\n## 2. Data\nPages use `{{USER_NAME}}`.", []),
        ("## Summary\nShort.", ["The section `## 1. Data` is missing or empty."]),
        ("## Summary\nShort.\n## Data\n", ["The section `## 1. Data` is missing or empty."]),
        ("## Summary\nShort.\n```\n## Data\nRows.\n```", ["The section `## 1. Data` is missing or empty."]),
        ("## Data\nRows.", ["The summary section is missing or empty."]),
        ("## Summary\nShort.\n## Data\n{{ DATA }}", ["The placeholder {{DATA}} is still there."]),
    ],
)
def test_what_sends_a_document_back(document, faults):
    assert templates.validation_errors(document, TEMPLATE) == faults


def test_a_project_template_wins_however_it_was_saved(folder):
    saved = "\ufeff---\nfeature: {{FEATURE_NAME}}\n---\n" + TEMPLATE
    folder.write({".boss/templates/prd.md.template": saved.replace("\n", "\r\n")})
    assert templates.load("prd.md", folder.root, "zh") == TEMPLATE.strip()


def test_a_template_without_a_summary_is_named(folder):
    folder.write({".boss/templates/tasks.md.template": "# Tasks\n\n## List\n"})
    with pytest.raises(SetupError, match=r"tasks.md.template has no summary section"):
        templates.load("tasks.md", folder.root, "en")


@pytest.mark.parametrize(
    ("requirement", "language"),
    [
        ("a bookmarks API", "en"),
        ("做一个书签 API，用 Python 和 SQLite", "zh"),
        ('a page that greets each new visitor with "你好"', "en"),
        ("書籍を管理するアプリを作る", "en"),
        ("закладки", "en"),
    ],
)
def test_the_templates_follow_the_requirements_language(requirement, language):
    assert language_of(requirement) == language


def test_the_template_flag_copies_without_overwriting_and_pauses(project):
    project.write({".boss/templates/prd.md.template": TEMPLATE})
    assert project.boss("run", "书签管理", "--template").code == 4
    assert project.read(".boss/templates/prd.md.template") == TEMPLATE
    assert "## 摘要" in project.read(".boss/templates/tasks.md.template")
    assert (
        project.boss("template", "resolve", "prd").stdout.strip().endswith(".boss/templates/prd.md.template")
    )


def test_prepare_never_replaces_a_written_document(project):
    assert project.boss("template", "prepare", "notes", "architecture.md").code == 0
    assert "{{INTERFACES}}" in project.read(".boss/notes/architecture.md")
    project.write({".boss/notes/architecture.md": "# Mine\n\nOne process and one table.\n"})
    assert project.boss("template", "prepare", "notes", "architecture.md").code == 2
    assert project.read(".boss/notes/architecture.md").startswith("# Mine")
