"""What MXNet's releases spell differently. It imports no MXNet, so a job's hooks may use it at any time."""

from typing import Any


def load_symbol(mxnet: Any, text: str) -> Any:
    return (getattr(mxnet.sym, "fromjson", None) or mxnet.sym.load_json)(text)


def classic(array: Any) -> Any:
    """Return an array or a symbol of mx.np as one of mx.nd or mx.sym, and any other as it is."""
    return array.as_nd_ndarray() if hasattr(array, "as_nd_ndarray") else array
