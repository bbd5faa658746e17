"""A job for `lt-doctor run` to guard. It makes the call that is pickled in one file, and pickles what it
observes into another.
"""

import pickle
import sys
from pathlib import Path

from .plain import run

if __name__ == "__main__":
    case = pickle.loads(Path(sys.argv[1]).read_bytes())
    Path(sys.argv[2]).write_bytes(pickle.dumps([run(case, "positive"), run(case, "centred")]))
