"""The seeded draw. It knows nothing of any verdict."""

from __future__ import annotations

import itertools
import math
import random
from typing import Callable, Collection, Literal, NamedTuple, Sequence

from . import giants, sparse
from .dice import Dice
from .operators import BY_NAME, FAMILIES
from .operators.entry import Entry, Trait
from .values import Case

INTEGERS = ("uint8", "int8", "int32", "int32", "int64")
SMALL = 96  # elements, of a control


class Stratum(NamedTuple):
    name: str
    percent: int
    dtypes: Sequence[str]
    powers: tuple[float, float]  # of two, between which the element count lies
    trait: Trait | None = None
    long: bool = False
    names: str = ""  # of its operators, where a trait does not choose them
    trained: float = 0.6  # the share of the calls that could be
    calls: Sequence[Callable[[Dice], Case]] = ()  # where it draws its own, and not the operators'
    unusual: bool = False
    grad_req: Literal["write", "add"] = "write"

    @property
    def is_giant(self) -> bool:
        return self.powers[0] > 27


# These operators' gradients sum over what the forward pass repeats.
REPEATERS = (
    "Embedding gather_nd repeat broadcast_to broadcast_axis broadcast_mul _npi_add LayerNorm InstanceNorm"
)
# These have several kernels, and choose one by the layout, the axis or the kind of pool.
CHOOSERS = "BatchNorm Pooling LayerNorm InstanceNorm norm softmax L2Normalization"
# These have attributes that most calls leave alone.
OPTIONED = (
    "Convolution Deconvolution Deconvolution Pooling Pooling RNN RNN BatchNorm softmax take slice Reshape"
    " sum mean FullyConnected SequenceMask _contrib_AdaptiveAvgPooling2D _contrib_BilinearResize2D"
)
# These hold a model's parameters, whose gradients are what a job accumulates.
LAYERS = (
    "Convolution Deconvolution FullyConnected BatchNorm LayerNorm InstanceNorm GroupNorm Embedding RNN dot"
)

STRATA = [
    Stratum("everyday", 18, ("float32", "float32", "float32", "float64"), (4, 19)),
    Stratum("float16", 9, ("float16",), (6, 19)),
    Stratum("integers", 11, INTEGERS, (4, 18), "integers"),
    Stratum("unusual attributes", 16, ("float32",), (6, 16), names=OPTIONED, unusual=True),
    Stratum("grad_req='add'", 4, ("float32",), (6, 14), names=LAYERS, trained=1, grad_req="add"),
    Stratum("sparse inputs", 7, ("float32", "float32", "float64"), (6, 19), calls=sparse.CALLS),
    Stratum("long sums in float16", 11, ("float16",), (11, 19), "sums", long=True),
    Stratum("long gradients in float16", 5, ("float16",), (13, 20), long=True, names=REPEATERS, trained=1),
    Stratum("long sums in float32", 4, ("float32",), (22, 25.6), "sums", long=True),
    Stratum("kernels chosen by attributes", 3, ("float32",), (24, 26), long=True, names=CHOOSERS),
    Stratum("indices past 2^11", 5, ("float16",), (11, 18), "indexes", long=True),
    Stratum("indices past 2^24", 3, ("float32",), (24.1, 25.6), "indexes", long=True),
    Stratum("hidden workspaces", 2, ("float32",), (27.3, 28.3), calls=giants.WITH_WORKSPACES),
    Stratum("past 2^31 elements", 2, ("int8", "uint8"), (31.001, 31.1), calls=giants.PAST_INT32),
]


class Ticket(NamedTuple):
    """All that decides one call."""

    number: int
    stratum: Stratum
    source: Entry | Callable[[Dice], Case]
    seed: str
    elements: int
    dtype: str
    train: bool
    major: int

    def case(self) -> Case:
        dice = Dice(
            self.seed,
            self.elements,
            self.dtype,
            long=self.stratum.long,
            unusual=self.stratum.unusual,
            major=self.major,
        )
        if isinstance(self.source, Entry):
            return Case(self.source.name, *self.source.draw(dice), self.train, grad_req=self.stratum.grad_req)
        return self.source(dice)

    def controls(self) -> dict[str, Case]:
        small = self._replace(elements=SMALL)
        plain = small._replace(dtype="float32")
        return {
            "when small": small.case(),
            "only in another dtype": plain.case(),
            "only forward": plain._replace(train=False).case(),
        }


def draw(seed: int, count: int, offered: Collection[str], version: str) -> list[Ticket]:
    """Each stratum gets its share of the calls, and deals its operators so that few come twice."""
    tickets: list[Ticket] = []
    major = int(version.partition(".")[0])
    ends = [round(count * total / 100) for total in itertools.accumulate(it.percent for it in STRATA)]
    for stratum, end in zip(STRATA, ends):
        chance = random.Random(f"{seed} {version} {stratum.name}")
        sources = stratum.calls or _deck(stratum, offered, chance)
        first = chance.randrange(len(sources))
        for at in range(first, first + end - len(tickets)):
            source, dtype = sources[at % len(sources)], chance.choice(stratum.dtypes)
            elements = round(2 ** chance.uniform(*stratum.powers))
            may_train = isinstance(source, Entry) and "trains" in source.traits and dtype.startswith("float")
            train = chance.random() < stratum.trained and may_train
            tickets.append(
                Ticket(len(tickets), stratum, source, str(chance.random()), elements, dtype, train, major)
            )
    return tickets


def _deck(stratum: Stratum, offered: Collection[str], chance: random.Random) -> list[Entry]:
    """A family's weight is the root of its size, or else elementwise operators would be most of the calls."""
    deck = [BY_NAME[name] for name in stratum.names.split() if name in offered]
    for family in [] if deck else FAMILIES:
        usable = [it for it in family if it.name in offered and stratum.trait in (None, *it.traits)]
        chance.shuffle(usable)
        deck += list(itertools.islice(itertools.cycle(usable), round(2 * math.sqrt(len(usable)))))
    chance.shuffle(deck)
    return deck
