"""A cure: another way to make one call. Each kind can be applied to that call, and written as code.

A cure is verified if, applied to the call at its own size, it gave the right result.
"""

from typing import Dict, NamedTuple, Optional, Tuple, Union

from .call import Call, source


class Cast(NamedTuple):
    """Compute the call in a wider dtype."""

    text: str
    dtype: str
    slots: Tuple[int, ...]  # the inputs that are cast
    back_to: str = ""  # the dtype that the result is cast to; none for a result of positions
    script: str = ""  # its code, where that is not a cast of the arguments, as for a layer with statistics
    has_several_outputs: bool = False

    def widened(self, call: Call) -> Call:
        """Return the call that is made between the casts."""
        inputs = (
            each._replace(dtype=self.dtype) if at in self.slots else each
            for at, each in enumerate(call.inputs)
        )
        names_a_dtype = self.back_to and call.attributes.get("dtype", "None") != "None"
        attributes = {**call.attributes, "dtype": self.dtype} if names_a_dtype else call.attributes
        return call._replace(inputs=tuple(inputs), attributes=attributes)

    def apply(self, call: Call) -> Call:
        return call.spelled(script=self.code(call))

    def code(self, call: Call) -> str:
        made = source(_with_arguments(self.widened(call), self.slots, f'{{}}.astype("{self.dtype}")'))
        if self.has_several_outputs and self.back_to:
            return self.script or f'y = [each.astype("{self.back_to}") for each in {made[len("y = ") :]}]'
        return self.script or made + (f'.astype("{self.back_to}")' if self.back_to else "")


class SliceBatch(NamedTuple):
    """Make the call on slices of its batch, and join the results."""

    text: str
    slices: int
    slots: Tuple[int, ...]  # the inputs that have the batch as their first axis
    has_several_outputs: bool = False

    def step(self, call: Call) -> int:
        """Return how many samples a slice has."""
        return -(-call.inputs[self.slots[0]].shape[0] // self.slices)

    def apply(self, call: Call) -> Call:
        return call.spelled(script=self.code(call))

    def code(self, call: Call) -> str:
        made = source(_with_arguments(call, self.slots, "{}[part]"))[len("y = ") :]
        if call.spelling.takes_out:
            return _INTO_OUT.format(slices=self.slices, made=made.replace("out=out", "out=out[part]"))
        join = "np.concatenate({})" if call.spelling.numpy_mode else "nd.concat(*{}, dim=0)"
        join = (
            f"[{join.format('each')} for each in zip(*parts)]"
            if self.has_several_outputs
            else join.format("parts")
        )
        return _JOINED.format(x=call.inputs[self.slots[0]].name, step=self.step(call), made=made, join=join)


class OtherAttributes(NamedTuple):
    """Make the same call with these attributes."""

    text: str
    attributes: Dict[str, str]

    def apply(self, call: Call) -> Call:
        return call._replace(attributes={**call.attributes, **self.attributes})

    def code(self, call: Call) -> str:
        return source(self.apply(call))


class OtherCall(NamedTuple):
    """Make this call, on the same inputs, in its place."""

    text: str
    call: Call

    def apply(self, call: Call) -> Call:
        return self.call._replace(train=call.train, where=call.where)

    def code(self, call: Call) -> str:
        return source(self.apply(call))


class Setting(NamedTuple):
    """Start the process with these environment variables."""

    text: str
    variables: Dict[str, str]
    needs: str = ""  # a build feature without which it changes nothing

    def apply(self, call: Call) -> Call:
        return call

    def code(self, call: Call) -> Optional[str]:
        return None


Cure = Union[Cast, SliceBatch, OtherAttributes, OtherCall, Setting]

SAFE_ACCUMULATION = Setting("Have MXNet keep its sums in a wider dtype.", {"MXNET_SAFE_ACCUMULATION": "1"})
WITHOUT_ONEDNN = Setting(
    "Turn oneDNN off for this job. MXNet 2.0 reads the first of these settings, and 1.x the second.",
    {"MXNET_ONEDNN_ENABLED": "0", "MXNET_MKLDNN_ENABLED": "0"},
    needs="MKLDNN",
)

_INTO_OUT = """\
step = -(-len(out) // {slices})
for start in range(0, len(out), step):
    part = slice(start, min(start + step, len(out)))
    {made}
y = out"""
_JOINED = """\
slices = [slice(at, min(at + {step}, len({x}))) for at in range(0, len({x}), {step})]
parts = [{made} for part in slices]
y = {join}"""


def _with_arguments(call: Call, slots: Tuple[int, ...], template: str) -> Call:
    inputs = (
        each._replace(name=template.format(each.name)) if at in slots else each
        for at, each in enumerate(call.inputs)
    )
    return call._replace(inputs=tuple(inputs))
