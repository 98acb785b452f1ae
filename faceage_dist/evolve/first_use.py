"""The line that explains the wait while kernels are compiled. It is not shown when they come from numba's cache."""

from functools import cache

from numba.core import event

from faceage_dist.runtime.progress import say


class _Notice(event.Listener):
    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("faceage_dist."):
            self.given = True
            say("First use: compiling for this machine. Later runs will be quicker.")

    def on_end(self, ended: event.Event) -> None:
        pass


@cache
def announce_compiling() -> None:
    event.register("numba:compile", _Notice())
