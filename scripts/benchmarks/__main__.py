"""python -m scripts.benchmarks [TOPIC...] [--quick]: each topic's timings beside its peers, as a Markdown table."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from threadpoolctl import threadpool_limits

TOPICS = [
    module.name
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name not in ("__main__", "measure")
]


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(TOPICS)}; all by default")
    parser.add_argument("--quick", action="store_true", help="smaller inputs")
    arguments = parser.parse_args()
    print("| work | ours | unit | peer | peer's | ratio | target |\n|---|---|---|---|---|---|---|")
    for topic in arguments.topics or TOPICS:
        module = importlib.import_module(f"scripts.benchmarks.{topic}")
        with threadpool_limits(1):
            for row in module.run(arguments.quick):
                cells = row.work, number(row.ours), row.unit, row.peer, number(row.peer_value), number(row.ratio)
                print("|", " | ".join([*cells, row.target]), "|", flush=True)


if __name__ == "__main__":
    main()
