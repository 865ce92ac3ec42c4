"""The decorator that compiles kernels, and the cache that keeps them."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.np.arrayobj  # Every cached kernel refers to it.
import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator
from numba.core.codegen import get_host_cpu_features
from numba.core.runtime import rtsys
from numpy.typing import DTypeLike

from crosspgs.core.caches import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_LIBRARY = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from crosspgs\.([\w.]+) import", re.MULTILINE)
_COMPILED = re.compile(rb"^(@(kernel|inlined)|def kernel|from llvmlite)", re.MULTILINE)

_SETTINGS: Any = numba.config
_enabled = _SETTINGS.CPU_FEATURES
if _enabled is None:
    _enabled = get_host_cpu_features()  # Those that numba will use: it may leave out AVX.
CPU_FEATURES = frozenset(name[1:] for name in _enabled.split(",") if name.startswith("+"))


@cache
def _kernel_cache(source: Path) -> str:
    """Return a folder per processor type and version of one file's kernels.

    Unlike cluster nodes would race for numba's file names in one folder, and numba does not
    notice when a kernel changes that is called from another file.
    """
    key = hashlib.sha256(f"{_enabled} {numba.__version__} {np.__version__}".encode())
    for text in sorted(_compiled_with(source)):
        key.update(text)
    return str(Path(_SETTINGS.CACHE_DIR or cache_folder(), "kernels", key.hexdigest()[:16]))


@cache
def _compiled_with(source: Path) -> frozenset[bytes]:
    """Return the text of a file, and of the files of kernels that it imports."""
    text = source.read_bytes()
    paths = (_LIBRARY.joinpath(*name.decode().split(".")) for name in _IMPORT.findall(text))
    modules = filter(Path.is_file, (path.with_suffix(".py") for path in paths))
    called = (_compiled_with(path) for path in modules if _COMPILED.search(path.read_bytes()))
    return frozenset([text]).union(*called)


class _Locator(UserProvidedCacheLocator):
    """Our folder, whose name vouches for the source: it serves any copy of the same release."""

    def get_cache_path(self) -> str:
        return _kernel_cache(Path(self._py_file))

    def get_source_stamp(self) -> int:
        return 0

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> "_Locator":
        return cls(py_func, py_file)


class _Files(CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _KernelCache(FunctionCache):
    """numba's cache, in our folder, loaded without the half second of setting up its compiler."""

    _impl_class = _Files

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """Compile `function` to run without the GIL. Sums may be reordered; inf and NaN hold."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
    compiled: Any = numba.njit(function, no_cfunc_wrapper=True, **options)
    compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a kernel's helper into each caller, and without reference counts on its arrays."""
    options = {"forceinline": True, "_nrt": False, "error_model": "numpy"}
    return cast(Function, numba.njit(function, **options))


def aligned_zeros(shape: tuple[int, int], dtype: DTypeLike = np.float64) -> np.ndarray:
    """Return zeros that start on a cache line, so that no vector load straddles two."""
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)
