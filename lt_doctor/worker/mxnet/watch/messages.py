"""What a job and its doctor say to each other: one JSON message a connection, and at most one answer.

No descriptor stays open, so a job may fork, use threads and close what it likes.
"""

import json
import os
import socket
from typing import Any, Dict, List, Optional, Tuple

from ...spec.compat import Literal, TypedDict

SOCKET_NAME = "doctor"
# A doctor that has gone must not end the job by SIGPIPE.
_QUIETLY = getattr(socket, "MSG_NOSIGNAL", 0)


class _Label(TypedDict):
    shape: List[int]
    dtype: str
    storage: Literal["default", "csr", "row_sparse"]
    gpu: Optional[int]


class Array(_Label, total=False):
    gradient: Literal["default", "csr", "row_sparse"]  # the storage of its gradient, if it has one attached


class Message(TypedDict, total=False):
    """`about` says which of the other keys it has."""

    about: Literal[
        "start",
        "call",
        "graph",
        "backward",
        "copy",
        "ids",
        "fork",
        "unseen",
        "raised",
        "stopping",
        "end",
        "finish",
    ]
    pid: int
    origin: int  # the process that imported MXNet: this one, or one that it was forked from
    where: str
    settings: Dict[str, str]  # the MXNET_ variables, which a script may change as it goes
    # start
    parent: int
    python: str
    path: List[str]
    folder: str
    environment: Dict[str, str]
    # call, graph, copy, ids
    operator: str
    attributes: Dict[str, str]
    inputs: List[Array]
    out: Optional[Array]
    train: bool  # gradients are recorded
    train_mode: bool  # as BatchNorm asks for it
    numpy: bool
    # graph, and its entry in the journal
    number: int  # counts the new calls of its process
    symbol: str
    names: List[str]
    trained: List[bool]  # which inputs get a gradient
    is_block: bool  # a hybridized block, and not a Module's executor
    # backward
    through: List[Tuple[str, Dict[str, str]]]  # the calls of suspects that it goes through
    # copy
    is_converted: bool  # numpy first makes a copy in the right dtype and order
    # ids
    given: int
    stored: float
    dtype: str
    asked_for: bool
    # fork, end
    text: str
    # stopping
    in_main_thread: bool


class Answer(TypedDict, total=False):
    stop: bool
    step_aside: bool
    steps: Optional[int]  # end the job after this many backward passes
    suspects: List[str]  # the operator of each recorded call whose backward pass would raise an error
    report: Dict[str, Any]  # for `guard()`, where there is something new to raise or to warn of


def tell(folder: str, message: Message) -> None:
    _send(folder, message).close()


def ask(folder: str, message: Message) -> Answer:
    with _send(folder, message) as connection:
        answer: Answer = receive(connection)
        return answer


def receive(connection: socket.socket) -> Any:
    return json.loads(b"".join(iter(lambda: connection.recv(1 << 16), b"")).decode())


def reply(connection: socket.socket, answer: Answer) -> None:
    _write(connection, answer)


def _send(folder: str, message: Message) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(None)  # whatever default the job has set
        connection.connect(os.path.join(folder, SOCKET_NAME))
        _write(connection, message)
    except BaseException:
        connection.close()
        raise
    return connection


def _write(connection: socket.socket, value: object) -> None:
    connection.sendall(json.dumps(value).encode(), _QUIETLY)
    connection.shutdown(socket.SHUT_WR)  # closing would not do: a fork may hold a copy
