"""The manual is true: `bash` and `python` blocks run, `sh` blocks and --help examples parse, and links resolve."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer
from PIL import Image
from skimage import data
from typer.testing import CliRunner

from faceage_dist.cli.main import app
from faceage_dist.runtime.downloads import models_folder
from faceage_dist.workflows.sweep_file import Sweep, cells_of, checked

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
RUNNABLE = ("bash", "python")
CLI = typer.main.get_command(app)
PATH_WITH_FACEAGE = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def blocks(page, *languages):
    return [(language, text) for language, text in FENCE.findall(page.read_text()) if language in languages]


def prose(page):
    return FENCE.sub("", page.read_text())


def lines_of(script):
    """The words of each line."""
    return [words for line in script.replace("\\\n", " ").splitlines() if (words := shlex.split(line, comments=True))]


def each_page(*languages):
    pages = [page for page in PAGES if not languages or blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def commands(group=CLI, path=()):
    for name, command in group.commands.items():
        yield from commands(command, (*path, name)) if hasattr(command, "commands") else [((*path, name), command)]


def parse(words):
    """Raise unless these words, after `faceage`, are a whole command with valid options."""
    if words[0] in {option for parameter in CLI.params for option in parameter.opts} | {"--help"}:
        return
    path, command = next(((path, c) for path, c in commands() if tuple(words[: len(path)]) == path), (None, None))
    assert command, f"no such command: {words}"
    if "--help" not in words:
        command.make_context(path[-1], words[len(path) :])
    if "--" in words:
        parse(words[words.index("--") + 1 :])


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, generated_folder):
    """The files that the pages speak of."""
    folder = tmp_path_factory.mktemp("stand-ins")
    (folder / "portraits").mkdir()
    for shift, name in enumerate(["me", "mum", "dad", "portraits/ann", "portraits/bo"]):
        Image.fromarray(data.astronaut()[:256, 90 + shift : 360]).save(folder / f"{name}.jpg")
    shutil.copytree(generated_folder, folder / "fgnet")
    shutil.copytree(ROOT / "examples", folder / "examples")
    run_script(f"faceage models fetch --to {models_folder()}")
    shutil.copytree(models_folder(), folder / "nets")
    return folder


def run_script(script):
    """Plain faceage commands run in this process, which saves starting Python and Ray for each."""
    lines = lines_of(script)
    if re.search(r"[$|<>*&;`]", script) or any(words[0] != "faceage" for words in lines):
        subprocess.run(["bash", "-euo", "pipefail", "-c", script], check=True)
        return
    for words in lines:
        result = CliRunner().invoke(app, words[1:], catch_exceptions=False)
        assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"


@each_page(*RUNNABLE)
def test_the_examples_run(page, stand_ins, generated_db, first_use, ray_executor, tmp_path, monkeypatch):
    shutil.copytree(stand_ins, tmp_path, dirs_exist_ok=True)
    if not re.search(r"db import .*--db fgnet\.zarr", "".join(text for _, text in blocks(page, "bash"))):
        shutil.copytree(generated_db, tmp_path / "fgnet.zarr")
    for _, table in blocks(page, "csv"):
        (tmp_path / "people.csv").write_text(table)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", PATH_WITH_FACEAGE)
    monkeypatch.setenv("FACEAGE_MODELS", str(stand_ins / "nets"))
    monkeypatch.setenv("FACEAGE_CACHE", str(first_use[0].parent))
    names = {"__name__": "example"}
    for language, text in blocks(page, *RUNNABLE):
        if language == "bash":
            run_script(text)
        else:
            exec(compile(text, page.name, "exec"), names)  # noqa: S102


@each_page("sh")
def test_commands_that_cannot_run_here_are_valid(page):
    for _, script in blocks(page, "sh"):
        subprocess.run(["bash", "-n", "-c", script], check=True)
        for command in re.findall(r"(?:^|[( /])faceage ([^)|>#\n]+)", script.replace("\\\n", " "), re.MULTILINE):
            parse(shlex.split(command))


@each_page("toml")
def test_sweep_files_are_valid(page):
    for _, text in blocks(page, "toml"):
        assert cells_of(checked(Sweep, tomllib.loads(text)))


@each_page()
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], link


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("path", [path for path, _ in commands()], ids=" ".join)
def test_help_gives_a_valid_example(path):
    shown = CliRunner().invoke(app, [*path, "--help"]).output
    example = re.search(r"Example: faceage (.+)\n\n", shown)  # on one line, so that it can be pasted
    assert example, shown
    words = shlex.split(example[1])
    assert tuple(words[: len(path)]) == path
    parse(words)


def test_bash_completes_commands_and_options(tmp_path):
    script = """
        faceage --install-completion >&2
        source ~/.bashrc
        complete=$(complete -p faceage | sed 's/.*-F //; s/ .*//')
        for typed in "faceage ev" "faceage jobs su" "faceage age me.jpg --gen"; do
            COMP_WORDS=($typed) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            $complete faceage
            echo "${COMPREPLY[@]}"
        done
    """
    environment = os.environ | {"HOME": str(tmp_path), "PATH": PATH_WITH_FACEAGE}
    done = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["evaluate", "submit", "--gender"], done.stderr
