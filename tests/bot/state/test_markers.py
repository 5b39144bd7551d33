"""Markers already written into users' repositories. These literals must keep working."""

import pytest

from trunkwright.bot._records import Intent, Record, read_record

FORMAT_1 = (
    '<!-- trunkwright:v1 {"answers":["issuecomment-2/2"],"ends":"pullrequestreview-1",'
    '"intent":{"command":"issuecomment-2/2","head":"bbb","base":"main",'
    '"rebased_from":"aaa","excused":"0123456789abcdef","expected":["CI"]},'
    '"landed":"ccc"} -->'
)


def test_a_marker_in_format_1_is_read_whole():
    intent = Intent(
        "issuecomment-2/2", "bbb", "main", "aaa", "0123456789abcdef", ("CI",)
    )
    record = Record(("issuecomment-2/2",), "pullrequestreview-1", intent, "ccc")
    assert read_record(FORMAT_1 + "\r\nText") == record
    assert record.marker() == FORMAT_1


def test_a_later_format_counts_as_an_answer_but_lands_nothing():
    record = read_record(FORMAT_1.replace(":v1", ":v2"))
    assert record.answers == ("issuecomment-2/2",) and record.intent is None


def test_a_name_cannot_close_the_marker():
    record = Record(intent=Intent("c", "h", "x} --> @all <b>\n---"))
    marker = record.marker()
    assert not {*"<>@\n"} & {*marker[4:-3]} and "--" not in marker[4:-3]
    assert read_record(marker) == record


@pytest.mark.parametrize(
    "fields",
    ["{,}", '{"answers":3}', '{"intent":"x"}', '{"intent":{"head":1}}', '{"ends":[]}'],
)
def test_a_damaged_marker_records_nothing(fields):
    assert read_record(f"<!-- trunkwright:v1 {fields} -->") == Record()


def test_a_quoted_marker_is_not_read():
    assert read_record("> " + FORMAT_1) is None
