"""Connect this process to Ray, embedded or a cluster's, and leave the process as it was found."""

import logging
import os
import random
import secrets
import signal
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager

from faceage_dist.errors import FaceageError, InputError
from faceage_dist.runtime.cluster import credentials, reach
from faceage_dist.runtime.executor import Executor
from faceage_dist.runtime.nodes import (
    EMBEDDED,
    RAY_SETTINGS,
    NodeSpec,
    TokenRefused,
    await_node,
    is_loopback,
    launch_node,
)
from faceage_dist.runtime.progress import say
from faceage_dist.runtime.threads import usable_cores


@contextmanager
def ray_pool(address: str | None, workers: int | None, visible: Sequence[str]) -> Iterator[Executor]:
    """A pool of actors on the cluster at `address`, or else on an embedded Ray.

    A process has one connection to Ray: if it is open already, the pool goes there.
    """
    with ExitStack() as stack:
        if "ray" not in sys.modules or not sys.modules["ray"].is_initialized():
            stack.enter_context(_joined(address) if address else _embedded(workers or usable_cores()))
        import ray

        from faceage_dist.runtime.ray_pool import RayPool
        from faceage_dist.runtime.ray_worker import Expectations

        if EMBEDDED in ray.cluster_resources():  # nobody else is there to reserve CPUs against
            workers = free = workers or usable_cores()
            cpus_each = 0
        else:
            workers, free = _claim_cpus(workers, ray.cluster_resources(), ray.available_resources())
            cpus_each = 1
        pool = stack.enter_context(closing(RayPool(workers, cpus_each, Expectations.here(visible))))
        pool.await_workers(max(1, min(workers, free)))
        yield pool


def _claim_cpus(workers: int | None, total: Mapping[str, float], available: Mapping[str, float]) -> tuple[int, int]:
    cpus, free = int(total.get("CPU", 0)), int(available.get("CPU", 0))
    if not cpus:
        raise FaceageError("The cluster has no CPUs to work on. Add a node with `faceage cluster up --join`.")
    workers = workers or cpus
    if workers > cpus:
        raise InputError(f"--workers is {workers}, but the cluster has only {cpus} CPUs.")
    if workers > free:
        say(f"{free} of the cluster's {cpus} CPUs are free. More workers will start as CPUs come free.")
    return workers, free


@contextmanager
def _embedded(cpus: int) -> Iterator[None]:
    own = {
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USE_TLS": "0",
        "RAY_gcs_rpc_server_reconnect_timeout_s": "5",  # no network lies between, so a silent head is dead
        "RAY_task_events_report_interval_ms": "0",  # nobody reads them
    }
    # Leaving this block closes the supervisor's input, at which it ends the node, and waits for that.
    with launch_node(NodeSpec(cpus, embedded=True), own) as supervisor:
        with _ray_environment(own):
            import ray  # noqa: F401  (while the node starts)
        # Inside a job of some other Ray, this variable would ask our node for that job's runtime environment.
        with _connected(await_node(supervisor).address, own | {"RAY_JOB_CONFIG_JSON_ENV_VAR": "{}"}):
            yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    with _connected(reach(address)[0], credentials()):
        yield


@contextmanager
def _connected(address: str, secret: Mapping[str, str]) -> Iterator[None]:
    with _ray_environment(secret):
        import ray
        from ray._private import ray_constants, worker
        from ray._private.authentication.authentication_token_setup import AuthenticationTokenLoader

        # Ray read these from the environment when it was first imported, which may not have been by us.
        ray_constants.ENABLE_RAY_CLUSTER = not is_loopback(address)
        ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
        worker.listen_error_messages = lambda *_: None  # it prints on stdout, of deaths that the pool deals with
        AuthenticationTokenLoader.instance().reset_cache()
        try:
            ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
        except ray.exceptions.AuthenticationError as error:
            raise TokenRefused from error
        except (ConnectionError, RuntimeError) as error:
            raise FaceageError(
                f"Can't work on the cluster at {address} from here: {error}. This machine must be one of its nodes; "
                "from any other, use `faceage jobs submit`."
            ) from error
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _ray_environment(secret: Mapping[str, str]) -> Iterator[None]:
    """Show Ray its settings, then undo them and what Ray does to the process."""
    environment, random_state = dict(os.environ), random.getstate()
    on_exception, on_terminate = sys.excepthook, signal.getsignal(signal.SIGTERM)
    os.environ.update({**RAY_SETTINGS, **secret})
    try:
        yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        random.setstate(random_state)
        sys.excepthook = on_exception
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)
