#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Turn the logs of the benchmarks into tables and JSON."""

import argparse
import json
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def number_or_text(word: str) -> float | str:
    try:
        return float(word)
    except ValueError:
        return word


def records(logs: list[Path], kind: str) -> list[Record]:
    """The lines "# KIND: key=value ..." of all logs."""
    prefix = f"# {kind}: "
    lines = [line for log in logs for line in log.read_text(errors="replace").splitlines()]
    return [{key: number_or_text(value)
             for key, _, value in (word.partition("=") for word in line[len(prefix):].split())}
            for line in lines if line.startswith(prefix)]


def print_table(title: str, align: str, rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"\n{title}\n")
    for row in rows:
        print("  ".join(f"{cell:{side}{width}}"
                        for cell, side, width in zip(row, align, widths)).rstrip())


def print_lost(lost: list[Record]) -> None:
    rows = [[r["source"], r["pattern"], f"{r['overlap_pct']:.1f}", f"{r['true_loss_pct']:.1f}",
             f"{r['error_pct']:+.2f}", f"{r['fixed_error_pct']:+.2f}", r["basis"]] for r in lost]
    worst = [f"{max(abs(r[key]) for r in lost):.2f}" for key in ("error_pct", "fixed_error_pct")]
    print_table("Lost time: the error of the estimated run-alone time, in percent", "<<>>>><",
                [["SOURCE", "BUSY/IDLE MS", "OVERLAP", "TRUE LOSS", "OURS", "FIXED 35%", "BASIS"],
                 *rows, ["worst", "", "", "", *worst, ""]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, required=True, help="where to write the JSON")
    parser.add_argument("logs", type=Path, nargs="+")
    args = parser.parse_args()

    lost = records(args.logs, "lost")
    if lost:
        print_lost(lost)
    args.json.write_text(json.dumps({"lost": lost}, indent=1) + "\n")
    print(f"\nThe same as JSON: {args.json}")


if __name__ == "__main__":
    main()
