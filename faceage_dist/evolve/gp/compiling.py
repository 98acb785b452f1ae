"""How the generation loop is compiled."""

import zlib
from pathlib import Path

from numba import njit

# numba's disk cache notices changes to a kernel's own file alone. One that calls into other files takes this as a
# default argument, which makes it part of the cache's key.
SOURCES = zlib.crc32(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))))

# Nothing compiled here allocates, so arrays are passed without reference counting, which would cost more than the work.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# Called from Python. The second may add up in any order.
kernel = njit(cache=True, **_OPTIONS)
summing_kernel = njit(cache=True, fastmath={"reassoc", "contract"}, **_OPTIONS)
# Called from compiled code alone. Their integer arguments are cast to int64, as each other type would be compiled anew.
inner = njit(no_cpython_wrapper=True, **_OPTIONS)
inlined = njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
# Each compiled function compiles all that it calls again, so those with one caller are pasted into it instead.
pasted = njit(inline="always", **_OPTIONS)
