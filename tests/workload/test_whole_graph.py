"""A pre-flight runs a model's graph as the model is set up to run."""

import pytest

from .conftest import causes


def test_a_graph_that_fails_only_under_static_alloc_is_found(run):
    plain, static = run(
        "1.9.1",
        """
        class Shift(gluon.HybridBlock):
            def __init__(self):
                super().__init__()
                self.offset = self.params.get("offset", shape=(1, 4))

            def hybrid_forward(self, F, x, offset):
                return F.elemwise_add(x, offset)

        result = []
        for is_static in (False, True):
            net = Shift()
            net.hybridize(static_alloc=is_static)
            result.append(preflight(model=net, inputs={"x": (1, 4)}, train=True))
        """,
    )
    assert (causes(plain), causes(static)) == ([], ["call.unsupported"])
    assert static["findings"][0]["remedies"][0]["code"] == "net.hybridize()"


@pytest.mark.slow
@pytest.mark.parametrize(("version", "found"), [("1.6.0", ["result.wrong"]), ("1.9.1", [])])
def test_gradients_that_are_not_added_up_are_found(script, version, found):
    report = script(
        version,
        """
        from mxnet import gluon
        net = gluon.nn.HybridSequential()
        net.add(gluon.nn.BatchNorm(), gluon.nn.Dense(2))
        net.collect_params().setattr("grad_req", "add")
        result = preflight(model=net, inputs={"data": (4, 3, 5, 5)}, train=True)
        """,
    )
    assert causes(report) == found
