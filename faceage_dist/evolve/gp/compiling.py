"""How the search is compiled."""

import zlib
from pathlib import Path

from numba import njit

from faceage_dist.evolve.first_use import announce_compiling

announce_compiling()

# numba's disk cache notices changes to a kernel's own file alone. One that calls into other files takes this as a
# default argument, which makes it part of the cache's key.
SOURCES = zlib.crc32(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))))

_ALWAYS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_ANY_ORDER = {"fastmath": {"reassoc", "contract"}}
# The generation loop never allocates, so its arrays go without reference counts, which would cost more than the work.
_IN_LOOP = _ALWAYS | {"_nrt": False}

# A kernel can be called from Python.
kernel = njit(cache=True, **_IN_LOOP)
summing_kernel = njit(cache=True, **_IN_LOOP, **_ANY_ORDER)
allocating_kernel = njit(cache=True, **_ALWAYS, **_ANY_ORDER)

# These can't. Their integer arguments are cast to int64, as each other type would be compiled anew.
inner = njit(no_cpython_wrapper=True, **_IN_LOOP)
inlined = njit(no_cpython_wrapper=True, forceinline=True, **_IN_LOOP)
allocating = njit(no_cpython_wrapper=True, **_ALWAYS, **_ANY_ORDER)
# Each compiled function compiles all that it calls again, so those with one caller are pasted into it instead.
pasted = njit(inline="always", **_IN_LOOP)
