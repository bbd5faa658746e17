"""What a job and its doctor say to each other: one JSON message a connection, and at most one answer.

No descriptor stays open, so a job may fork, use threads and close what it likes.
"""

import json
import os
import select
import socket
from typing import Any, Callable, Dict, List, Optional, Tuple

from .spec.compat import Literal, TypedDict
from .spec.place import Place
from .spec.step import Source
from .spec.values import BadId, IdUses

SOCKET_NAME = "doctor"
RECORD_MARK = "record"  # a file beside the socket, if a step is to be recorded
SERVED_NAME = "served"  # the file in which the job counts the calls that each fix has served
# Numbers that may change at every step, and choose no kernel and no size. A call is not new for them.
FREE_NUMBERS = frozenset(
    ("scalar", "src", "value", "lr", "lrs", "wd", "wds", "eta", "etas", "t", "step_count", "rescale_grad")
)
# Nor for where a slice begins and ends, though its result then has another shape.
POSITIONS = frozenset(("begin", "end"))
FILE_NAME = "filename"  # nor for the image that it reads, whose name is private too
FREE_ATTRIBUTES = FREE_NUMBERS | POSITIONS | {FILE_NAME}
LAST_STEP = 0  # in the place of a fault's number, where --steps ends the job
# A doctor that has gone must not end the job by SIGPIPE.
_QUIETLY = getattr(socket, "MSG_NOSIGNAL", 0)
_LOOK_MILLISECONDS = 100


class _Label(TypedDict):
    shape: List[int]
    dtype: str
    storage: Literal["default", "csr", "row_sparse"]
    gpu: Optional[int]


class Array(_Label, total=False):
    gradient: Literal["default", "csr", "row_sparse"]  # the storage of its gradient, if it has one attached
    grad_req: str
    made_at: str  # the line


class TapedCall(TypedDict):
    message: "Message"  # about a call, a function, a graph or a view
    inputs: List[Source]


class Update(TypedDict):
    """An update that puts NaN or an infinity into a weight."""

    weight: Optional[int]  # among the inputs of the step
    weight_shape: List[int]
    dtype: str
    value: float
    optimizer: str  # its class; "" for an update that the script has written itself
    is_gradient_finite: bool
    are_weights_finite: bool
    is_made: bool  # it has made new arrays already, which a stop gives the old weights' values
    are_statistics_kept: bool  # a stop puts back the running statistics that the step has spoilt
    gradient_norms: List[float]  # of the last steps


class Message(TypedDict, total=False):
    """What a job tells its doctor. `about` says which of the other keys it has."""

    about: Literal[
        "start",
        "cython",
        "call",
        "graph",
        "function",
        "view",
        "step",
        "head_gradient",
        "record",
        "unfixed",
        "copy",
        "rounded",
        "bad_id",
        "non_finite",
        "backlog",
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
    library: str  # on a tape: the line of an installed package through which `where` has made the call
    settings: Dict[str, str]  # as settings.py reads them; a script may change them as it goes
    # start
    interrupt: int  # the signal that makes this process clean up and end
    parent: int
    python: str
    path: List[str]
    folder: str
    environment: Dict[str, str]
    # call, graph, copy, rounded
    operator: str
    attributes: Dict[str, str]
    inputs: List[Array]
    out: Optional[Array]
    train: bool  # gradients are recorded
    train_mode: bool  # as BatchNorm asks for it
    numpy: bool
    # graph, and its entry in the journal
    number: int  # counts the graphs of its process
    symbol: str
    names: List[str]
    trained: List[bool]  # which inputs get a gradient
    is_block: bool  # a hybridized block, and not a Module's executor
    flags: List[Tuple[str, str]]
    built_at: Dict[str, Place]  # on a tape: the line that built each of its nodes
    # view
    rows: Optional[Tuple[int, int]]
    shape: List[int]
    # step, bad_id, non_finite
    calls: List[TapedCall]
    heads: List[Source]
    head_gradients: List[Source]
    has_backward: bool
    # bad_id, non_finite
    step: Optional[int]  # counts from 0; None outside training
    bad_id: BadId  # as the job has seen it
    update: Update  # absent if the job only reads the value
    value: float  # that it reads
    is_a_loss: bool  # that is one number, whose gradients were recorded
    is_stale: bool  # arrays that enter the step have been written into since
    # backlog
    backlog_bytes: int
    seconds: float
    steps: int
    # call, function, graph, step: where the values of the inputs are, once asked for; "" if they are not
    values_file: str
    # unfixed
    fixes: List[int]
    # record
    record: Dict[str, Any]
    # function
    arguments: List[Any]
    # copy
    host_copies: int  # how many new arrays of that size it puts into the host's memory
    # rounded
    given: int  # absent if the rounding was not seen
    stored: float
    dtype: str
    rounded_at: str
    count: int  # of the large ids that have only the values of that dtype, if that is all the evidence
    used_at: Place  # absent until it is used as an index
    # fork, raised, end
    text: str
    exception: Tuple[str, str]  # the type and the text of the one that has ended the process
    # stopping
    in_main_thread: bool
    can_stop: bool  # the exception would reach the end of the job from here
    has_work_to_lose: bool
    fault: int
    streams: List[int]  # the descriptors that it prints to


class Answer(TypedDict, total=False):
    stop: Literal["now", "when_safe"]
    fault: int  # numbers the reasons for a stop
    step_aside: bool
    steps: Optional[int]  # end the job after this many backward passes
    has_fixed_results: bool  # their shapes follow from those of the inputs, whatever the values are
    ids: IdUses
    statistics: List[int]  # the inputs that are running statistics, and that the call moves
    values_file: str  # save the values of the inputs there, and ask again
    wants_the_step: bool  # the next backward pass through this call is to be asked about
    fix: Dict[str, Any]  # the cure to make the call with
    record: Dict[str, Any]  # what `run --record` wants of the job
    call: Message  # the operator that a function has turned out to be
    report: Dict[str, Any]  # for `guard()`, where there is something new to raise or to warn of


def tell(folder: str, message: Message) -> None:
    with _connect(folder) as connection:
        _write(connection, message)


def ask(folder: str, message: Message, give_up: Callable[[], bool]) -> Answer:
    """Return the answer, or an empty one once `give_up` says so."""
    with _connect(folder) as connection:
        connection.setblocking(False)
        unsent = memoryview(json.dumps(message).encode())
        while unsent:
            if not _is_ready(connection, select.POLLOUT, give_up):
                return {}
            unsent = unsent[connection.send(unsent, _QUIETLY) :]
        connection.shutdown(socket.SHUT_WR)
        if not _is_ready(connection, select.POLLIN, give_up):
            return {}
        connection.setblocking(True)
        answer: Answer = receive(connection)
        return answer


def receive(connection: socket.socket) -> Any:
    return json.loads(b"".join(iter(lambda: connection.recv(1 << 16), b"")).decode())


def reply(connection: socket.socket, answer: Answer) -> None:
    _write(connection, answer)


def _connect(folder: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(None)  # whatever default the job has set
        connection.connect(os.path.join(folder, SOCKET_NAME))
    except BaseException:
        connection.close()
        raise
    return connection


def _is_ready(connection: socket.socket, event: int, give_up: Callable[[], bool]) -> bool:
    poll = select.poll()
    poll.register(connection, event)
    while not poll.poll(0 if give_up() else _LOOK_MILLISECONDS):
        if give_up():
            return False
    return True


def _write(connection: socket.socket, value: object) -> None:
    connection.sendall(json.dumps(value).encode(), _QUIETLY)
    connection.shutdown(socket.SHUT_WR)  # closing would not do: a fork may hold a copy
