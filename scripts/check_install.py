"""Install faceage as a user would, then run the demo and a small batch in an empty folder.

    python -m scripts.check_install python3.11 python3.13

Every interpreter is tried with every source and installer. The wheel is built from the working tree, and the git URL
gives the last commit. It needs `uv` on PATH, and the package index.
"""

import argparse
import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PACKAGE = "faceage_dist"
SHIPPED_SUFFIXES = {".py", ".npz", ".html", ".css", ".js"}
SOURCES, INSTALLERS = ("wheel", "git"), ("pip", "uv")


def run(folder: Path, *command: str | Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{shlex.join(map(str, command))} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def build_wheel(folder: Path) -> Path:
    """The wheel, once it is known to hold the package's code, templates and statistics, and nothing else."""
    run(CHECKOUT, "uv", "build", "--wheel", "--out-dir", folder)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (CHECKOUT / PACKAGE).rglob("*")
    wanted = {str(file.relative_to(CHECKOUT)) for file in files if file.suffix in SHIPPED_SUFFIXES}
    if held != wanted:
        sys.exit(f"{wheel.name} lacks {sorted(wanted - held)}, and should not hold {sorted(held - wanted)}")
    print(f"{wheel.name}: {len(held)} files, {wheel.stat().st_size / 1e6:.1f} MB", flush=True)
    return wheel


def install(requirement: str, installer: str, python: str, environment: Path) -> None:
    folder, inner_python = environment.parent, environment / "bin/python"
    if installer == "uv":
        run(folder, "uv", "venv", "--python", python, environment)
        run(folder, "uv", "pip", "install", "--python", inner_python, requirement)
    else:
        run(folder, python, "-m", "venv", environment)
        run(folder, inner_python, "-m", "pip", "install", "--no-compile", requirement)


def try_out(faceage: Path, folder: Path, under: list[str]) -> None:
    def ask(*arguments: str) -> dict:
        return json.loads(run(folder, *under, faceage, *arguments, "--json"))

    run(folder, faceage, "models", "fetch")
    portraits = folder / "portraits"
    portraits.mkdir()
    for output in ask("demo")["outputs"][1:3]:
        shutil.copy(folder / output["image"], portraits)
    ask("batch", "portraits", "--to", "30,65", "--out", "aged", "--ray")
    for pattern, count in {"demo/report.html": 1, "aged/report.html": 1, "aged/images/*.png": 4}.items():
        if len(list(folder.glob(pattern))) != count:
            sys.exit(f"expected {count} of {pattern}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pythons", nargs="*", default=[sys.executable], metavar="PYTHON")
    parser.add_argument("--source", choices=SOURCES, help="only this one")
    parser.add_argument("--installer", choices=INSTALLERS, help="only this one")
    parser.add_argument(
        "--under", type=shlex.split, default=[], metavar="COMMAND", help="runs the demo and the batch, as in a sandbox"
    )
    options = parser.parse_args()
    pythons = [str(Path(shutil.which(name) or name).absolute()) for name in options.pythons]
    sources = [options.source] if options.source else SOURCES
    installers = [options.installer] if options.installer else INSTALLERS
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("FACEAGE_CACHE", f"{scratch}/cache")
        requirements = {"wheel": str(build_wheel(Path(scratch))), "git": f"git+{CHECKOUT.as_uri()}"}
        for python, source, installer in itertools.product(pythons, sources, installers):
            with tempfile.TemporaryDirectory() as environment, tempfile.TemporaryDirectory() as empty:
                install(requirements[source], installer, python, Path(environment))
                try_out(Path(environment, "bin/faceage"), Path(empty), options.under)
            print(f"ok: {source} with {installer} on {run(CHECKOUT, python, '--version').strip()}", flush=True)


if __name__ == "__main__":
    main()
