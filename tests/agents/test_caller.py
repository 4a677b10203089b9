import json
from enum import Enum
from typing import Annotated, Literal

import jsonschema
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boss.agents.answers import answer_schema, converted, find_answer
from boss.agents.tasks import Declined, NoValidAnswer
from tests.support.asking import Asker


def test_a_repair_keeps_the_first_try_s_files_and_is_told_what_was_wrong(project, script):
    agent = script.agent(
        {"id": "task", "write": {"app.py": "1"}, "answer": {"word": "two words"}},
        {"id": "task~1", "answer": {"word": "one"}},
    )

    def one_word(answer):
        return ["Give one word."] if " " in answer.word else []

    for _ in ("run", "resume"):
        assert Asker(project, agent).ask(access="write", validate=one_word) == "one"
    assert (script.ids, project.read("app.py")) == (["task", "task~1"], "1")
    for part in ("Say a word.", "two words", "Give one word."):
        assert part in script.calls[1]["prompt"]


@pytest.mark.parametrize("answer", [{"word": 1}, "done", None, []])
def test_repairs_are_bounded(project, script, answer):
    with pytest.raises(NoValidAnswer, match="no usable answer"):
        Asker(project, script.agent({"id": "*", "answer": answer}), "[agent]\nrepairs = 1").ask()
    assert script.ids == ["task", "task~1"]


def test_declining_needs_no_other_field(project, script):
    with pytest.raises(Declined, match="no database"):
        Asker(project, script.agent({"id": "*", "answer": {"blocked": "no database"}})).ask()


def test_the_deadline_ends_a_command_and_all_that_it_started(project, script, leftovers):
    agent = script.agent({"id": "*", "run": "setsid sleep 600 & sleep 600"})
    with pytest.raises(NoValidAnswer, match="deadline"):
        Asker(project, agent, "[agent]\ntimeout_s = 0.5").ask()
    assert leftovers() == []


def test_a_role_can_have_its_own_agent(project, script):
    other = script.agent({"id": "*", "answer": {"word": "other"}})
    asker = Asker(
        project, """command:echo '{"word": "main"}'""", f"[agent.roles.reviewer]\nname = '''{other}'''"
    )
    assert (asker.ask("plan"), asker.ask("review", role="reviewer")) == ("main", "other")


@given(
    st.dictionaries(st.text(), st.text() | st.lists(st.dictionaries(st.text(), st.integers())), min_size=1)
)
def test_the_answer_is_found_among_prose(answer):
    text = (
        f'Like {{"this": 1}} or {{"that, {{x}}.\n```json\n{json.dumps(answer, indent=1)}\n```\nDone {{ok}}.'
    )
    assert find_answer(text) == answer


@pytest.mark.parametrize(
    "text",
    [
        "All done.",
        '{"a": oops, "b": {"word": "x"}}',
        '{"a": {"word": "x"}, "cut',
        '{"a":' * 5000,
        '{"a": "\\ud800"}',
        '{"word": "draft"} {"word": ',
    ],
)
def test_a_broken_message_gives_no_answer(text):
    assert isinstance(find_answer(text), str)


def test_an_unrelated_object_is_not_an_empty_answer():
    review = msgspec.defstruct("Review", [("findings", list[str], [])])
    with pytest.raises(msgspec.ValidationError, match="none of the schema's fields"):
        converted({"error": "overloaded"}, review)


class Colour(Enum):
    RED = "red"


class Part(msgspec.Struct):
    colour: Colour
    title: Annotated[str, msgspec.Meta(description="A name.")] = ""


class Whole(msgspec.Struct):
    parts: list[Part]
    spare: Part | None
    size: Literal["small", "large"]


def test_a_schema_is_self_contained_and_strict():
    schema = answer_schema(Whole)
    answer = {"parts": [{"colour": "red", "title": ""}], "spare": None, "size": "small", "blocked": None}
    assert "$ref" not in json.dumps(schema)
    jsonschema.validate(answer, schema)
    with pytest.raises(jsonschema.ValidationError, match="'title' is a required"):
        jsonschema.validate(answer | {"spare": {"colour": "red"}}, schema)
