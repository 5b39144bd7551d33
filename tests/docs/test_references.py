"""The reference pages name what the code has, and quote what it says."""

import dataclasses
import re

from tests.support.docs.pages import ROOT, TROUBLESHOOTING, inline
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging.rules.reasons import Reason, Remedy


def test_formats_lists_each_kind_of_reason_with_who_acts_and_its_keys():
    assert FEATURES, "importing the features defines their reasons"
    expected = {}
    for reason in Reason.__subclasses__():
        kind = re.sub("(?<=.)(?=[A-Z])", "_", reason.__name__).lower()
        who = reason.remedy if isinstance(reason.remedy, Remedy) else "reason"
        expected[kind] = [who, *(field.name for field in dataclasses.fields(reason))]
    section = (ROOT / "docs/formats.md").read_text().split("### The kinds of reason")[1]
    table = re.search(r"\|---\|\n(.+?)\n\n", section, re.DOTALL)[1]
    rows = (row.rsplit("|", 2)[0] for row in table.splitlines())
    names = (re.findall(r"`(\w+)`", row) for row in rows)
    assert {kind: rest for kind, *rest in names} == expected


def test_each_message_that_troubleshooting_quotes_is_in_the_source():
    """A quote may leave out the parts that vary, with `...`."""
    files = (*ROOT.glob("toolkit/**/*.py"), *ROOT.glob("symbolics/**/*.py"))
    source = "".join(file.read_text() for file in files)
    # A long message is written as adjacent strings, one to a line.
    wording = re.sub(r"""["']\n +f?["']""", "", source)
    texts = inline(TROUBLESHOOTING, "text")
    quotes = [quote for text in texts for quote in re.findall('"(.+?)"', text)]
    parts = [part.strip() for quote in quotes for part in quote.split("...")]
    assert parts and [part for part in parts if part not in wording] == []
