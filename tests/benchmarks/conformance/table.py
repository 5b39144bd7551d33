"""Counts a conformance run, holds it to the targets, and writes the table in the docs."""

import collections
import re
import sys
from pathlib import Path

from onnx_symbolics.matrix import Results
from tests.benchmarks.conformance.outcomes import (
    BROKEN,
    CRASHED,
    FALSE_ALARM,
    MATCH,
    REFUSED,
    WRONG,
    read_expected,
    write_expected,
)
from tests.support.expected_misses import unexpected

PAGE = Path(__file__).parents[3] / "docs/performance.md"
KINDS = (MATCH, WRONG, BROKEN, REFUSED, CRASHED)
LEAST_MATCHING = {"dynamo": 0.97, "torchscript": 0.97}
MOST_HARMFUL = 0.002


def kind_in(result):
    """None where the operator has no such sample."""
    for note in result.notes:
        if note.startswith("Outcome: "):
            return note.removeprefix("Outcome: ")
    # With no note, the process died.
    return None if result.outcome == "skipped" else BROKEN


def sample(result):
    name, index = re.search(r"\[(.*)-(\d+)\]", result.test).groups()
    return name, int(index), result.cell.exporter


def main(path, seed, record=""):
    results = Results.read(Path(path))
    found = {
        (*sample(r), r.is_stock): kind_in(r) for r in results.results if kind_in(r)
    }
    ours = {key[:3]: kind for key, kind in found.items() if not key[3]}
    alarms = [key for key, kind in ours.items() if kind == FALSE_ALARM]
    kinds = {key: MATCH if kind == FALSE_ALARM else kind for key, kind in found.items()}
    rows = [
        "| Exporter | Samples | " + " | ".join(map(str.capitalize, KINDS)) + " |",
        "|---" * (2 + len(KINDS)) + "|",
    ]
    misses = list(results.problems)
    for exporter, least in LEAST_MATCHING.items():
        for stock in (True, False):
            counts = collections.Counter(
                found for key, found in kinds.items() if key[2:] == (exporter, stock)
            )
            shares = [counts[name] / counts.total() for name in KINDS]
            cells = [
                f"{s:.1%} ({counts[k]})" for s, k in zip(shares, KINDS, strict=True)
            ]
            name = f"{exporter}, {'stock' if stock else 'fixed'}"
            rows.append(f"| {name} | {counts.total():,} | {' | '.join(cells)} |")
            if not stock and (
                shares[0] < least or shares[1] + shares[2] > MOST_HARMFUL
            ):
                misses.append(f"{name} misses its target.")
    misses += [
        f"{key} matches on stock, and not with the fixes."
        for key in ours
        if kinds.get((*key, True)) == MATCH and kinds[*key, False] != MATCH
    ]
    misses += [f"{key} matches, and verification refuses it." for key in alarms]
    misses += [f"{key} crashes in our code." for key in ours if ours[key] == CRASHED]
    table = "\n".join(rows)
    if seed == "0":
        if record and not results.problems:
            write_expected(ours)
        expected = read_expected()
        misses += [
            f"{key} is {now}, and expected.tsv has {expected.get(key, MATCH)}."
            for key, now in ours.items()
            if now != expected.get(key, MATCH)
        ]
        rows_missed = ((n, "usual", kind, e) for (n, _, e), kind in expected.items())
        misses += unexpected("operators", rows_missed)
        text = re.sub(
            r"^\| Exporter \| Samples .*?\n\n",
            f"{table}\n\n",
            PAGE.read_text(),
            flags=re.DOTALL | re.MULTILINE,
        )
        PAGE.write_text(text)
    right = sum(kind in (MATCH, FALSE_ALARM) for kind in ours.values())
    print(table, f"False alarms: {len(alarms)} of {right:,} right graphs.", sep="\n")
    print(*misses, sep="\n")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
