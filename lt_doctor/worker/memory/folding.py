"""Folded memory: a huge address range, backed by one small tile that is mapped again and again."""

import ctypes
import errno
import mmap
import os
import sys
import tempfile
from typing import Iterable, List, Optional, Tuple

HUGE_PAGE = 2 << 20

_PROT_NONE, _READ_WRITE = 0, 3
_SHARED, _PRIVATE, _FIXED, _ANONYMOUS, _NORESERVE, _POPULATE = 1, 2, 0x10, 0x20, 0x4000, 0x8000
_MADV_HUGEPAGE, _MADV_COLLAPSE = 14, 25
_MAP_FAILED = ctypes.c_void_p(-1).value
_MOST_ARRAYS = 6  # giant ones in one probe: they share vm.max_map_count

Span = Tuple[int, int]  # addresses, from and up to


class FoldingError(Exception):
    """This box will not fold. That says nothing about MXNet."""


def _libc() -> ctypes.CDLL:
    if sys.platform != "linux":
        raise FoldingError("folding needs Linux")
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_void_p
    libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    return libc


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step


def prefer_huge_pages(address: int, length: int) -> None:
    """Ask for huge pages, in which real memory is filled several times faster."""
    if sys.platform == "linux" and length > HUGE_PAGE:
        _libc().madvise(_round_up(address, mmap.PAGESIZE), length - mmap.PAGESIZE, _MADV_HUGEPAGE)


class FoldedMapping:
    """The address ranges that are folded, until `release` undoes it all."""

    def __init__(self, smallest_tile_bytes: int = HUGE_PAGE) -> None:
        self.tile_bytes = 0  # the physical memory of all tiles together
        self._libc = _libc()
        self._smallest_tile_bytes = max(smallest_tile_bytes, mmap.PAGESIZE)
        self._tiles: List[int] = []
        self._reserved: List[Span] = []
        self._folded: List[Span] = []

    def reserve(self, length: int) -> int:
        """Return address space for `fold`. It costs no memory, even where the kernel does not overcommit."""
        padded = _round_up(length, HUGE_PAGE) + HUGE_PAGE
        start = self._map(None, padded, _PROT_NONE, _PRIVATE | _ANONYMOUS | _NORESERVE)
        self._reserved.append((start, start + padded))
        address = _round_up(start, HUGE_PAGE)
        tail = (address + length) // mmap.PAGESIZE * mmap.PAGESIZE
        self._make_private(tail, _round_up(address + length, mmap.PAGESIZE))
        return address

    def fold(self, address: int, length: int, element: bytes, private: Iterable[Span]) -> List[Span]:
        """Alias all whole pages of the range to one tile full of `element`, except around `private`.

        `element` may be whole pages of values, for a range that `reserve` gave.
        Returns the spans that are memory of their own, for the caller to fill.
        """
        start = _round_up(address, mmap.PAGESIZE)
        end = (address + length) // mmap.PAGESIZE * mmap.PAGESIZE
        if start >= end:
            return [(address, address + length)]
        tile_bytes = self._tile_size(length, max(self._smallest_tile_bytes, len(element)))
        tile = self._new_tile(element * (tile_bytes // len(element)))
        self._folded.append((start, end))
        collapsed = False
        # A tile's offset follows the address, so that each whole tile can be a huge page.
        for base in range(start - start % min(tile_bytes, HUGE_PAGE), end, tile_bytes):
            low, high = max(base, start), min(base + tile_bytes, end)
            self._map(low, high - low, _READ_WRITE, _SHARED | _FIXED | _POPULATE, tile, low - base)
            if not collapsed and high - low == tile_bytes >= HUGE_PAGE:
                self._libc.madvise(low, tile_bytes, _MADV_COLLAPSE)  # refused before Linux 6.1: only slower
                collapsed = True
        own = [(address, start), (end, address + length)]
        for low, high in private:
            low = max(start, low // mmap.PAGESIZE * mmap.PAGESIZE)
            high = min(end, _round_up(high, mmap.PAGESIZE))
            self._make_private(low, high)
            own.append((low, high))
        return own

    def release(self) -> None:
        """Unmap the ranges, which must be out of use. A buffer of MXNet's is ordinary memory again."""
        for start, end in self._folded:
            if not any(low <= start < high for low, high in self._reserved):
                self._make_private(start, end)
        for start, end in self._reserved:
            self._libc.munmap(start, end - start)
        for tile in self._tiles:
            os.close(tile)

    def _tile_size(self, length: int, size: int) -> int:
        try:
            with open("/proc/sys/vm/max_map_count") as setting:
                most_tiles = int(setting.read()) // (_MOST_ARRAYS + 1)
        except (OSError, ValueError):
            most_tiles = 65530 // (_MOST_ARRAYS + 1)
        while length > size * most_tiles:
            size *= 2
        return size

    def _new_tile(self, content: bytes) -> int:
        try:
            tile: int = (
                self._libc.memfd_create(b"lt-doctor-tile", 1) if hasattr(self._libc, "memfd_create") else -1
            )
            if tile < 0:  # before glibc 2.27, or forbidden by a sandbox
                with tempfile.TemporaryFile(dir="/dev/shm") as file:
                    tile = os.dup(file.fileno())
            self._tiles.append(tile)
            with open(tile, "wb", closefd=False) as writer:
                writer.write(content)
        except OSError as error:
            raise FoldingError(f"no shared memory for a tile ({error.strerror})") from None
        self.tile_bytes += len(content)
        return tile

    def _make_private(self, start: int, end: int) -> None:
        if start < end:
            self._map(start, end - start, _READ_WRITE, _PRIVATE | _ANONYMOUS | _FIXED | _NORESERVE)

    def _map(
        self, address: Optional[int], length: int, access: int, flags: int, file: int = -1, offset: int = 0
    ) -> int:
        mapped: int = self._libc.mmap(address, length, access, flags, file, offset)
        if mapped == _MAP_FAILED:
            code = ctypes.get_errno()
            if code == errno.ENOMEM:
                raise FoldingError("not enough address space: see ulimit -v and vm.max_map_count")
            raise FoldingError(f"mmap failed ({os.strerror(code)})")
        return mapped
