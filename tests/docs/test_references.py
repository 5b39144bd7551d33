"""The reference pages name what the code has, and quote what it says."""

import re

from tests.support.docs.pages import ROOT, TROUBLESHOOTING, inline
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging.rules.reasons import Reason


def test_each_kind_of_reason_says_what_it_means():
    """docs/formats.md sends its readers to these classes."""
    assert FEATURES, "importing the features defines their reasons"
    # A dataclass with no docstring is given its signature as one.
    silent = [r for r in Reason.__subclasses__() if not r.__doc__.strip().endswith(".")]
    assert Reason.__subclasses__() and silent == []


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
