"""Changing a worker's environment variables, as a script changes its own. It does not import MXNet."""

import os
from typing import Dict, Optional


def change(variables: Dict[str, Optional[str]]) -> None:
    """Set each variable, and unset those whose value is None."""
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
