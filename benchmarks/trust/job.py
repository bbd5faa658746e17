"""A job that makes the one call that is pickled in the file named, for `lt-doctor run` to guard."""

import pickle
import sys
from pathlib import Path

from .plain import run

if __name__ == "__main__":
    run(pickle.loads(Path(sys.argv[1]).read_bytes()), "centred")
