"""What the doctor may ask about a recording. It has checked the file, and says which calls are left out."""

import zipfile
from typing import List, Optional

import numpy

from ...protocol import note
from ...spec.recording import Recording, ResultDifference, Whole, number_of
from ...spec.step import Step
from .. import array_files
from ..rehearsal import c_api
from . import comparing, script, whole
from .archive import Reader


def operators() -> List[str]:
    return c_api.registered()


def replay_calls(path: str, recording: Recording, gpu: Optional[int], positions: List[int]) -> None:
    """Make each call. What is found is noted at once, under "call N", since the next may end the process."""
    most_rounding = 0.0
    with Reader(path, recording) as reader, numpy.errstate(all="ignore"):
        for position in positions:
            note(position=position)
            found, rounding = comparing.replay(reader, position, gpu)
            if found:
                note(**{f"call {position}": found})
            if rounding > most_rounding:
                most_rounding = rounding
                note(rounding=rounding)


def run_whole(
    path: str, recording: Recording, gpu: Optional[int], left_out: List[int], passes: Optional[int]
) -> Whole:
    with Reader(path, recording) as reader, numpy.errstate(all="ignore"):
        return whole.run(whole.Rebuilt(reader, set(left_out)), gpu, passes)


def save_whole(path: str, recording: Recording, left_out: List[int], values_file: str) -> Step:
    """Return the step of the calls that are made, and save the values that enter it."""
    with Reader(path, recording) as reader:
        rebuilt = whole.Rebuilt(reader, set(left_out))
    with zipfile.ZipFile(values_file, "w") as archive:
        for number, values in enumerate(rebuilt.values):
            array_files.write(archive, number, values)
    return rebuilt.step


def save_inputs(path: str, recording: Recording, position: int, values_file: str) -> None:
    with Reader(path, recording) as reader, zipfile.ZipFile(values_file, "w") as archive:
        for slot, source in enumerate(recording["calls"][position]["inputs"]):
            array_files.write(archive, slot, reader.values(number_of(recording, source)))


def write_script(
    path: str,
    recording: Recording,
    gpu: Optional[int],
    position: int,
    difference: Optional[ResultDifference],
    only_runs: bool,
) -> Optional[str]:
    with Reader(path, recording) as reader, numpy.errstate(all="ignore"):
        return script.write(reader, position, gpu, difference, only_runs)
