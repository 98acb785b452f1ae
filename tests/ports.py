"""Ports for servers that tests start."""

import os
import socket
from contextlib import suppress
from itertools import count

# Below those that the kernel hands out, and apart from another test process's: nobody takes one before its server does.
_untried = count(10_000 + os.getpid() % 1000 * 20)


def free_port():
    for port in _untried:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
