"""python -m scripts.benchmarks [TOPIC...] [--quick]: each topic's timings beside its peers, as a Markdown table."""

import argparse
import importlib
import pkgutil
from dataclasses import astuple
from pathlib import Path

from threadpoolctl import threadpool_limits

TOPICS = [
    module.name
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name not in ("__main__", "measure")
]


def cell(value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(TOPICS)}; all by default")
    parser.add_argument("--quick", action="store_true", help="smaller inputs")
    arguments = parser.parse_args()
    headings = ()
    for topic in arguments.topics or TOPICS:
        module = importlib.import_module(f"scripts.benchmarks.{topic}")
        with threadpool_limits(1):
            for row in module.run(arguments.quick):
                if headings != row.HEADINGS:
                    headings = row.HEADINGS
                    print("\n|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
                print("|", " | ".join(map(cell, astuple(row))), "|", flush=True)


if __name__ == "__main__":
    main()
