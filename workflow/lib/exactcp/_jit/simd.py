"""What the processor's vector instructions can do, and arrays laid out for them."""

import platform

import numpy as np
from numba import config
from numba.core.codegen import get_host_cpu_features

# What numba compiles for, which NUMBA_CPU_NAME, NUMBA_CPU_FEATURES and NUMBA_ENABLE_AVX can narrow.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined]
# The loops keep four vectors of sums. That fills half of the registers, with AVX-512 or without.
VECTOR_BITS = 2048 if "+avx512f" in _FEATURES else 512
BYTE_LANES = VECTOR_BITS // 8
SINGLE_LANES = VECTOR_BITS // 32
DOUBLE_LANES = VECTOR_BITS // 64
CACHE_LINE = 64
# Every x86 processor multiplies pairs of 16-bit integers, and adds each pair, in one instruction.
HAS_PAIRED_PRODUCTS = platform.machine().lower() in ("x86_64", "amd64")
# With VNNI, it does the same for fours of bytes.
HAS_BYTE_PRODUCTS = ("+avx512vnni" if "+avx512f" in _FEATURES else "+avxvnni") in _FEATURES.split(",")


def aligned(shape: int | tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """Return an unfilled array that starts on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.empty(size + CACHE_LINE, dtype=np.uint8)
    return room[-room.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def aligned_copy(values: np.ndarray) -> np.ndarray:
    # On a Zen 3, plain assignment of a large array to another offset in the cache line takes 2.5 times as long.
    return np.positive(values, out=aligned(values.shape, values.dtype.type))
