"""Markers already written into users' repositories. These literals must keep working."""

import pytest

from trunkwright.bot.state import Marker, MergeIntent, read_marker

FORMAT_1 = (
    '<!-- trunkwright:v1 {"answers":["issuecomment-2/2"],"ends":"pullrequestreview-1",'
    '"intent":{"command":"issuecomment-2/2","head":"bbb","base":"main",'
    '"rebased_from":"aaa","excused":"0123456789abcdef","expected":["CI"]},'
    '"landed":"ccc"} -->'
)


def test_a_marker_in_format_1_is_read_whole():
    intent = MergeIntent(
        "issuecomment-2/2", "bbb", "main", "aaa", "0123456789abcdef", ("CI",)
    )
    marker = Marker(("issuecomment-2/2",), "pullrequestreview-1", intent, "ccc")
    assert read_marker(FORMAT_1 + "\r\nText") == marker
    assert marker.render() == FORMAT_1


def test_a_later_format_counts_as_an_answer_but_lands_nothing():
    marker = read_marker(FORMAT_1.replace(":v1", ":v2"))
    assert marker.answers == ("issuecomment-2/2",) and marker.intent is None


def test_a_name_cannot_close_the_marker():
    marker = Marker(intent=MergeIntent("c", "h", "x} --> @all <b>\n---"))
    line = marker.render()
    assert not {*"<>@\n"} & {*line[4:-3]} and "--" not in line[4:-3]
    assert read_marker(line) == marker


@pytest.mark.parametrize(
    "fields",
    ["{,}", '{"answers":3}', '{"intent":"x"}', '{"intent":{"head":1}}', '{"ends":[]}'],
)
def test_a_damaged_marker_records_nothing(fields):
    assert read_marker(f"<!-- trunkwright:v1 {fields} -->") == Marker()


def test_a_quoted_marker_is_not_read():
    assert read_marker("> " + FORMAT_1) is None
