"""Every feature as a command and as a Python call, cold and warm, on a small and a large input.

The command runs twice, and the first time fits whatever the database lacks. Then a fresh Python makes the call twice,
and the first time includes the imports. Runs work on threads here: the `batch` topic says what Ray adds.
"""

import shlex
import socket
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import cv2
from skimage.data import astronaut

from faceage_dist import import_photos
from faceage_dist.aging.methods import METHODS
from scripts.benchmarks.measure import Row, faceage, python
from scripts.benchmarks.scale import write_crowd


@dataclass(frozen=True)
class Size:
    name: str
    photos: int
    side: int
    """Of the photo, in pixels."""
    faces: int
    """In a batch, and the pairs of an evaluation."""
    methods: Sequence[str]


SIZES = [Size("small", 200, 512, 2, list(METHODS)), Size("large", 1000, 2048, 4, ["evolved", "prototype"])]

_AGE = "age me.jpg --from 40 --to 60 --db db --out {out}"
_AGE_CALL = "faceage.age('me.jpg', 60, source_age=40, db='db', out=out, %s)"
_RUN, _RUN_CALL = "--db db --out {out} --no-ray", "db='db', out=out, ray=False"

# The command, and the same in Python. `out` is a new name each time, and `number` counts the times.
FEATURES = {
    "age, 3 alternatives": (f"{_AGE} --alternatives 3", _AGE_CALL % "alternatives=3"),
    "age, a further photo and a relative": (
        f"{_AGE} --also faces/0.jpg@35 --relatives faces/1.jpg",
        _AGE_CALL % "also=[faceage.OtherPhoto('faces/0.jpg', 35)], relatives=[faceage.OtherPhoto('faces/1.jpg')]",
    ),
    "age, animated": (f"{_AGE} --animate", _AGE_CALL % "animate='mp4'"),
    "estimate": ("estimate me.jpg --db db", "faceage.estimate('me.jpg', db='db')"),
    "landmarks": ("landmarks me.jpg --out {out}", "landmarks.write_landmarks('me.jpg', out)"),
    "batch": (f"batch faces --to 60 {_RUN}", f"faceage.age_batch('faces', to=60, {_RUN_CALL})"),
    "evaluate aging": (
        f"evaluate aging --sample {{faces}} {_RUN}",
        f"faceage.evaluate_aging(pairs=dict(sample=faces), {_RUN_CALL})",
    ),
    "evaluate estimation": (
        f"evaluate estimation --folds 2 --no-grey-copies {_RUN}",
        f"faceage.evaluate_estimation(folds=2, grey_copies=False, {_RUN_CALL})",
    ),
    "sweep": (f"sweep sweep.toml {_RUN}", f"faceage.run_sweep('sweep.toml', {_RUN_CALL})"),
    "db import": ("db import crowd --db {out}", "faceage.import_photos('crowd', out)"),
    "db info": ("db info --db db", "databases.describe_database('db')"),
    "db check": ("db check --db db", "databases.check_database('db')"),
    "db export": ("db export --db db --out {out}", "databases.export_database('db', out)"),
    "db remove": ("db remove {number} --db db", "databases.remove_subjects('db', [str(number)])"),
}

_CALL_TWICE = """import time
started, faces = time.perf_counter(), {faces}
{imports}
for number in (3, 4):
    out = f"{out}{{number}}"
    {call}
    print(time.perf_counter() - started)
    started = time.perf_counter()"""


@dataclass(frozen=True)
class Timing:
    HEADINGS: ClassVar = (
        "feature", "input", "command, cold, s", "warm, s", "warm, CPU s", "Python, cold, s", "warm, s", "peak, MiB",
    )  # fmt: skip

    feature: str
    input: str
    command_cold: float
    command_warm: float
    command_cpu: float
    call_cold: float
    call_warm: float
    peak_mebibytes: float


def with_method(name: str) -> tuple[str, str]:
    return f"{_AGE} --method {name}", _AGE_CALL % f"settings=faceage.make_settings(dict(method={name!r}))"


def write_inputs(folder: Path, size: Size) -> None:
    write_crowd(folder / "crowd", size.photos)
    import_photos(folder / "crowd", folder / "db", folder / "crowd/subjects.csv")
    photo = cv2.resize(astronaut()[:320, 64:384, ::-1], (size.side, size.side), interpolation=cv2.INTER_CUBIC)
    cv2.imwrite(str(folder / "me.jpg"), photo)
    (folder / "faces").mkdir()
    for number in range(size.faces):
        cv2.imwrite(str(folder / f"faces/{number}.jpg"), cv2.convertScaleAbs(photo[:, ::-1], beta=number))
    (folder / "sweep.toml").write_text(f"pairs.sample = {size.faces}\ngrid.texture_strength = [0.8, 1.2]")


def time_feature(feature: str, command: str, call: str, folder: Path, size: Size) -> Timing:
    out, module = Path(tempfile.mkdtemp(dir=folder), "out"), call.partition(".")[0]
    cold, warm = (
        faceage(
            *(word.format(out=f"{out}{n}", number=n, faces=size.faces) for word in shlex.split(command)), cwd=folder
        )
        for n in (1, 2)
    )
    imports = (
        "import faceage_dist as faceage" if module == "faceage" else f"from faceage_dist.workflows import {module}"
    )
    calls = python("-c", _CALL_TWICE.format(faces=size.faces, imports=imports, out=out, call=call), cwd=folder)
    first, second = map(float, calls.printed.split())
    peak = max(usage.peak_mebibytes for usage in (cold, warm, calls))
    return Timing(feature, size.name, cold.wall_seconds, warm.wall_seconds, warm.cpu_seconds, first, second, peak)


def time_job(folder: Path) -> Iterator[Row]:
    """One batch, from starting a cluster of this machine to stopping it."""
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        ports = f"--port {one.getsockname()[1]} --jobs-port {other.getsockname()[1]}"
    steps = [f"cluster up {ports}", "jobs submit -- batch faces --to 60 --db db --out job"]
    steps += ["jobs wait {}", "jobs status {}", "jobs logs {}", "jobs fetch {} --to fetched", "cluster status"]
    job, state = "", str(folder / "state")
    try:
        for step in steps:
            usage = faceage(*step.format(job).split(), cwd=folder, FACEAGE_STATE=state)
            job = usage.printed.strip() if "submit" in step else job
            yield Row(" ".join(step.split()[:2]), usage.wall_seconds, "s")
    finally:
        usage = faceage("cluster", "down", FACEAGE_STATE=state)
    yield Row("cluster down", usage.wall_seconds, "s")


def run(quick: bool) -> Iterator[Timing | Row]:
    with tempfile.TemporaryDirectory() as scratch:
        yield time_feature("demo", "demo --out {out}", "demo.demo(out)", Path(scratch), SIZES[0])
        for size in SIZES[: 1 if quick else None]:
            write_inputs(folder := Path(scratch, size.name), size)
            methods = {f"age, {name}": with_method(name) for name in size.methods}
            for feature, (command, call) in (methods | FEATURES).items():
                yield time_feature(feature, command, call, folder, size)
        yield from time_job(Path(scratch, SIZES[0].name))
