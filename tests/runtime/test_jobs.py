"""Real nodes on loopback, with TLS, driven through the command line."""

import json
import os
import shutil
import socket
import stat
import subprocess
import sys
import threading
import time
from dataclasses import asdict, dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.runtime.cluster import NodeRecord, reach, start_node, stop_node
from faceage_dist.runtime.jobs import Job, find_job
from faceage_dist.runtime.storage import Folder
from faceage_dist.workflows.jobs import job_status, list_jobs, submit_job
from tests.ports import free_port


@dataclass
class Machine:
    folder: Path
    head_options: list

    def run(self, *arguments, **environment):
        environment = {**os.environ, "FACEAGE_STATE": str(self.folder / "state"), **environment}
        command = [sys.executable, "-m", "faceage_dist", *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=300)

    def ask(self, group, command, *arguments, **environment):
        result = self.run(group, command, "--json", *arguments, **environment)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def start_head(self):
        return self.ask("cluster", "up", "--cpus", 0, *self.head_options, AWS_SECRET_ACCESS_KEY="")

    def start_worker(self, **environment):
        return self.ask("cluster", "up", "--join", "auto", "--cpus", 1, AWS_SECRET_ACCESS_KEY="", **environment)


@pytest.fixture(scope="module")
def machine(tmp_path_factory, generated_folder):
    folder = tmp_path_factory.mktemp("cluster")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -days 2 -subj /CN=faceage -addext"
    names = "subjectAltName=IP:127.0.0.1,DNS:localhost"
    subprocess.run(["openssl", *request.split(), names], cwd=folder, check=True, capture_output=True)
    shutil.copy(folder / "tls.crt", folder / "ca.crt")
    machine = Machine(folder, ["--port", free_port(), "--jobs-port", free_port(), "--tls", "."])
    photo, points = generated_folder / "images/001A10.JPG", generated_folder / "points/001a10.pts"
    rows = [f"{photo},{points},10,{age}" for age in range(20, 50)]
    (folder / "a; rm b").write_text("\n".join(["photo,points,age,target_age", *rows]))
    (folder / "b").touch()
    try:
        machine.start_head()
        machine.start_worker()
        yield machine
    finally:
        machine.run("cluster", "down")


@pytest.fixture
def batch(generated_db):
    return ["batch", "a; rm b", "--db", generated_db, "--method", "global-mean"]


def test_the_cluster_is_described_and_closed_to_strangers(machine, batch):
    status = machine.ask("cluster", "status")
    assert sorted(node["cpus"] for node in status["nodes"] if node["alive"]) == [0, 1]
    assert stat.S_IMODE((machine.folder / "state/token").stat().st_mode) == 0o600
    for command in (["jobs", "submit", "--", *batch, "--out", "refused"], ["cluster", "up", "--join", "auto"]):
        result = machine.run(*command, RAY_AUTH_TOKEN="a guess")
        assert (result.returncode, "refused the token" in result.stderr) == (1, True)
    assert "already runs" in machine.run("cluster", "up", *machine.head_options).stderr
    handshake = ["openssl", "s_client", "-alpn", "h2", "-connect", status["local"][0]["address"]]
    assert "faceage" in subprocess.run(handshake, input="", capture_output=True, text=True, errors="replace").stdout


def test_too_many_workers_fail_the_job_with_the_reason(machine, batch, ray_executor):
    """The job must find its own cluster, although an embedded Ray runs beside it."""
    job = machine.ask("jobs", "submit", "--", *batch, "--out=greedy", "--workers", 5)["id"]
    assert "only 1 CPUs" in machine.run("jobs", "logs", job, "--follow").stdout
    result = machine.run("jobs", "wait", job)
    assert (result.returncode, "failed" in result.stdout, "only 1 CPUs" in result.stderr) == (2, True, True)


def held_actor(machine):
    """The worker's actor, stopped in its tracks so that the job can't end before the test has acted."""
    (worker,) = [node for node in machine.ask("cluster", "status")["local"] if node["role"] == "worker"]
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        for process in psutil.Process(worker["pid"]).children(recursive=True):
            try:
                if process.cmdline()[:1] == ["ray::Worker.run"]:
                    process.suspend()
                    return process
            except psutil.Error:
                pass
        time.sleep(0.02)
    raise TimeoutError("no actor got work")


def test_a_job_survives_a_cancel_and_the_death_of_the_head(machine, batch):
    job = machine.ask("jobs", "submit", "--", *batch, "--out", "run")["id"]
    actor = held_actor(machine)
    assert "still running" in machine.run("jobs", "resume", job).stderr
    assert machine.ask("jobs", "cancel", job)["state"] == "cancelled"
    actor.kill()

    machine.ask("jobs", "resume", job)
    held_actor(machine)
    nodes = machine.ask("cluster", "status")["local"]
    processes = [process for node in nodes for process in psutil.Process(node["pid"]).children(recursive=True)]
    psutil.Process(next(node["pid"] for node in nodes if node["role"] == "head")).kill()
    machine.ask("cluster", "down")
    assert [p for p in psutil.wait_procs(processes, 10)[1] if p.status() != psutil.STATUS_ZOMBIE] == []
    assert not any(Path(node["logs"]).exists() for node in nodes)
    assert machine.ask("jobs", "status", job)["state"] == "interrupted"

    machine.start_head()
    machine.start_worker()
    assert {found["id"]: found["state"] for found in machine.ask("jobs", "list")}[job] == "interrupted"
    machine.ask("jobs", "resume", job)
    final, log = machine.ask("jobs", "wait", job), machine.run("jobs", "logs", job).stdout
    assert [final[key] for key in ("state", "total", "done", "failed")] == ["succeeded", 30, 30, 0], log
    assert log.count("--- attempt") == 3
    assert (machine.folder / "b").exists()

    machine.ask("jobs", "fetch", job, "--to", "copy")
    run, copy = (
        {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}
        for folder in (machine.folder / "run", machine.folder / "copy")
    )
    assert Path("results.csv") in copy
    assert copy == run
    assert machine.run("jobs", "fetch", job, "--to", "copy").returncode == 2


@pytest.mark.s3
def test_a_job_takes_its_s3_settings_to_nodes_that_lack_them(machine, generated_db, s3_url):
    bucket = Folder.at(s3_url) / "jobs"
    for path in filter(Path.is_file, generated_db.rglob("*")):
        bucket.write(f"db/{path.relative_to(generated_db)}", path.read_bytes())
    (machine.folder / "one.csv").write_text("\n".join((machine.folder / "a; rm b").read_text().splitlines()[:2]))
    command = ["batch", "one.csv", "--db", bucket / "db", "--method", "global-mean", "--out", bucket / "run"]
    job = machine.ask("jobs", "submit", "--", *command)["id"]
    assert machine.ask("jobs", "wait", job)["done"] == 1, machine.run("jobs", "logs", job).stdout
    machine.ask("jobs", "fetch", job, "--to", "from-s3")
    assert (machine.folder / "from-s3/results.csv").read_bytes() == bucket.read("run/results.csv")
    assert len(list((machine.folder / "from-s3").rglob("*.png"))) == 1


def test_another_version_on_a_node_is_reported_before_work(machine, batch, tmp_path):
    (tmp_path / "faceage-0.0.1.dist-info").mkdir()
    (tmp_path / "faceage-0.0.1.dist-info/METADATA").write_text("Name: faceage\nVersion: 0.0.1\n")
    outdated = machine.start_worker(PYTHONPATH=str(tmp_path))
    result = machine.run(*batch, "--out", "mixed", "--address", "auto")
    psutil.Process(outdated["pid"]).terminate()
    assert (result.returncode, "has faceage 0.0.1" in result.stderr) == (2, True), result.stderr
    assert not list((machine.folder / "mixed").rglob("*.png"))


def test_listing_jobs_imports_nothing_heavy(machine):
    imported = machine.run("jobs", "list", PYTHONPROFILEIMPORTTIME="1").stderr.split()
    assert "typer" in imported
    assert not {"ray", "numpy", "zarr"} & set(imported)


@pytest.fixture
def no_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("FACEAGE_STATE", str(tmp_path))
    for name in ("RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH", "FACEAGE_JOBS_ADDRESS"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: submit_job(["db", "info"]), "one of batch"),
        (lambda: submit_job(["batch", "m.csv"]), "needs --out"),
        (lambda: submit_job(["batch", "m.csv", "--out", "x", "--address=y"]), "before the `--`"),
        (lambda: submit_job(["batch", "m.csv", "--out", "x"]), "No head runs"),
        (lambda: submit_job(["batch", "m.csv", "--out", "x"], "ftp://x"), "not the address"),
        (lambda: job_status("../x"), "no job"),
        (lambda: reach("auto"), "no node runs"),
        (lambda: reach("http://x:8265"), "HOST:PORT"),
        (lambda: start_node(host="0.0.0.0"), "no one machine"),
    ],
)
def test_slips_are_explained(no_cluster, attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


class WebSite(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n<html>Welcome</html>")


def test_a_wrong_token_file_and_a_server_that_is_no_head_are_explained(no_cluster, tmp_path):
    with HTTPServer(("127.0.0.1", 0), WebSite) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        for token, message in (("-----BEGIN\nKEY\n-----END", "no cluster token"), ("abc", "is no Jobs API")):
            (tmp_path / "token").write_text(token)
            with pytest.raises(FaceageError, match=message):
                submit_job(["batch", "m.csv", "--out", "x"], f"127.0.0.1:{server.server_port}")
    assert list_jobs() == []


def test_a_job_whose_head_cannot_be_asked_does_not_hide_the_others(no_cluster):
    for name in ("done", "tokenless"):
        job = Job(name, ["batch"], "/", "/", "run", name, "http://127.0.0.1:8265")
        job.folder.write("job.json", json.dumps(asdict(job)).encode())
    find_job("done").folder.write("1.exit", b"0")
    assert [job["state"] for job in list_jobs()] == ["succeeded", "unknown"]
    with pytest.raises(InputError, match="no cluster token"):
        job_status("tokenless")


def test_a_taken_port_is_explained(no_cluster):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="already in use"):
        start_node(port=taken.getsockname()[1])


def test_down_spares_a_process_that_has_reused_the_id(no_cluster, tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        stop_node(NodeRecord(bystander.pid, 0.0, str(tmp_path / "gone"), "127.0.0.1:1", None, 1, None))
        assert bystander.poll() is None
