"""Counts a conformance run, holds it to the targets, and writes the table in the docs."""

import collections
import re
import sys
from pathlib import Path

from onnx_symbolics.matrix._results import Results

PAGE = Path(__file__).parents[2] / "docs/performance.md"
KINDS = ("match", "silently wrong", "will not run", "refused")
LEAST_MATCHING = {"dynamo": 0.85, "torchscript": 0.60}
MOST_HARMFUL = 0.005


def kind(result):
    if result.outcome == "passed":
        return "match"
    if result.outcome == "skipped":
        return "refused" if result.message.startswith("refused") else None
    return "silently wrong" if "Mismatch: On " in result.message else "will not run"


def main(path, seed):
    results = Results.read(Path(path))
    kinds = {(r.test, r.cell.exporter, r.is_stock): kind(r) for r in results.results}
    rows = [
        "| Exporter | Samples | " + " | ".join(map(str.capitalize, KINDS)) + " |",
        "|---" * 6 + "|",
    ]
    misses = list(results.problems)
    for exporter, least in LEAST_MATCHING.items():
        for stock in (True, False):
            counts = collections.Counter(
                found
                for key, found in kinds.items()
                if found and key[1:] == (exporter, stock)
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
        f"{test} matches on stock {exporter}, and not with the fixes."
        for (test, exporter, stock), found in kinds.items()
        if stock and found == "match" and kinds[test, exporter, False] != "match"
    ]
    table = "\n".join(rows)
    if seed == "0":
        misses += [
            f"{r.title} disagrees with known_failures.py." for r in results.failures
        ]
        text = re.sub(
            r"\| Exporter \| Samples .*?\n\n",
            f"{table}\n\n",
            PAGE.read_text(),
            flags=re.DOTALL,
        )
        PAGE.write_text(text)
    print(table, *misses, sep="\n")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
