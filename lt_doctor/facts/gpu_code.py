"""The GPU code in MXNet's library, read from the file: a CUDA build often cannot be loaded."""

from __future__ import annotations

import re
import struct
from typing import BinaryIO

from ..report.facts import GpuCode
from ..worker.spec.answers import Mxnet

# A fat binary: magic, header size, body size. In its body, an image: kind, the two sizes, architecture.
_FAT_BINARY, _FAT_BINARY_MAGIC = struct.Struct("<I2xHQ"), 0xBA55ED50
_IMAGE = struct.Struct("<H2xIQ12xI")
_KINDS = {2: "sm", 1: "compute"}  # machine code and PTX, as nvcc names them


def collect(mxnet: Mxnet) -> GpuCode | None:
    """Return the GPU code in MXNet's library, or None where there is no ELF library to read."""
    if mxnet.get("features", {}).get("CUDA") is False:
        return {"present": False, "architectures": [], "needs_cuda": None}
    if not (path := mxnet.get("library")):
        return None
    with open(path, "rb") as library:
        return _read(library) if library.read(4) == b"\x7fELF" else None


def _read(library: BinaryIO) -> GpuCode:
    # Here, since only a CUDA build needs them.
    from elftools.elf.dynamic import DynamicSection
    from elftools.elf.elffile import ELFFile

    elf = ELFFile(library)
    dynamic, code = elf.get_section_by_name(".dynamic"), elf.get_section_by_name(".nv_fatbin")
    if not isinstance(dynamic, DynamicSection):
        raise ValueError("the library has no table of sections")
    needed = " ".join(vars(tag)["needed"] for tag in dynamic.iter_tags("DT_NEEDED"))
    # The runtime's soname is the oldest driver that serves it: 10.2 for 10.2, but 11.0 for all of 11.
    runtime = re.search(r"libcudart\S*\.so\.(\d+)(\.\d+)?", needed)
    return {
        "present": code is not None or runtime is not None,
        "architectures": [] if code is None else _architectures(library, code["sh_offset"]),
        "needs_cuda": runtime[1] + (runtime[2] or ".0") if runtime else None,
    }


def _architectures(library: BinaryIO, offset: int) -> list[str]:
    """Return the architectures of the first fat binary.

    MXNet's objects are linked first and compiled alike. Those of a static cuDNN or NCCL, which follow, may
    hold architectures that MXNet lacks.
    """
    library.seek(offset)
    magic, header_bytes, body_bytes = _FAT_BINARY.unpack(library.read(_FAT_BINARY.size))
    if magic != _FAT_BINARY_MAGIC:
        raise ValueError("the library's fat binary is in an unknown format")
    offset += header_bytes
    end, found = offset + body_bytes, set()
    while offset < end:
        library.seek(offset)
        kind, header_bytes, body_bytes, architecture = _IMAGE.unpack(library.read(_IMAGE.size))
        if header_bytes < _IMAGE.size:
            raise ValueError("the library's fat binary is damaged")
        found.add((kind, architecture))
        offset += header_bytes + body_bytes
    return [f"{name}_{number}" for kind, name in _KINDS.items() for k, number in sorted(found) if k == kind]
