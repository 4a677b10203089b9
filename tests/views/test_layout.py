import itertools

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from boss.state.records import StoryRecord
from boss.views import graph, screen, timeline
from tests.support.journals import call


def test_wide_characters_line_up_in_columns():
    lines = screen.columns([[screen.text(title), screen.text("|")] for title in ("导出数据", "Export", "é")])
    assert {cell_len(line.plain) for line in lines} == {11}


def test_a_command_is_not_split_across_lines():
    step = screen.with_commands("Install what is missing. Then `boss resume notes`.")
    lines = screen.beside(Console(width=44), screen.text("Next  "), [step])
    assert [line.plain for line in lines] == [
        "Next  Install what is missing. Then",
        "      `boss resume notes`.",
    ]


@given(st.lists(st.tuples(st.integers(1, 5000), st.integers(0, 900)), max_size=30))
def test_no_call_hides_another_on_the_timeline(spans):
    calls = [call(str(n), started_at=at, seconds=length) for n, (at, length) in enumerate(spans)]
    bars = timeline.lay_out(calls).rows.get("pm", [])
    assert len(bars) == len(calls)
    assert all(bar.start >= 0 and bar.start + bar.width <= 100.001 for bar in bars)
    for first, second in itertools.combinations(bars, 2):
        assert first.lane != second.lane or first.start + first.width <= second.start + 0.001


def test_a_night_spent_paused_is_cut_from_the_timeline():
    drawing = timeline.lay_out([call("a", started_at=1, seconds=30), call("b", started_at=9e4, seconds=10)])
    assert (drawing.seconds, drawing.gaps_cut, drawing.rows["pm"][1].start) == (40, 1, 75)


def test_a_story_stands_right_of_all_that_it_waits_for():
    waits = {"d": ["a", "c"], "a": [], "b": ["a", "gone"], "c": ["b"], "e": ["a"]}
    drawing = graph.lay_out([StoryRecord(name, name, "done", after) for name, after in waits.items()])
    at = {node.story.id: (node.x, node.y) for node in drawing.nodes}
    assert at["a"][0] < at["b"][0] == at["e"][0] < at["c"][0] < at["d"][0]
    assert (len(set(at.values())), len(drawing.edges)) == (5, 5)
