"""Writes the results that `run.py --json` saved into the manual, and draws a chart of the same name beside it.

A table replaces whatever lies between its markers, as in <!-- reverse --> and <!-- /reverse -->. The tables are means,
reverse, forward, twins and costs.
"""

import argparse
from pathlib import Path

from chart import draw
from results import Run
from tables import tables

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--page", type=Path, default=PAGE, help="(default: docs/performance.md)")
    options = parser.parse_args()
    run = Run.load(options.results)

    text = options.page.read_text()
    for name, table in tables(run).items():
        before, opening, rest = text.partition(f"<!-- {name} -->")
        _, closing, after = rest.partition(f"<!-- /{name} -->")
        if closing:
            text = f"{before}{opening}\n\n{table}\n\n{closing}{after}"
        else:
            print(f"{options.page} has no <!-- {name} --> and <!-- /{name} -->, so that table is left out")
    options.page.write_text(text)
    draw(run, options.page.with_suffix(".svg"))


if __name__ == "__main__":
    main()
