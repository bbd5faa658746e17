"""Layers that a rule about shapes or storage would blame, and that MXNet runs rightly."""

from .conftest import causes


def test_sparse_gradients_and_unusual_parameters_are_clear(run):
    reports = run(
        "1.9.1",
        """
        x = sym.var("data")
        weight = sym.var("weight", shape=(30, 20), stype="row_sparse")
        bias = sym.var("bias", shape=(30, 1), stype="row_sparse")
        table = sym.Embedding(x, input_dim=1000, output_dim=4, sparse_grad=True)
        steps, _ = mx.rnn.GRUCell(8).unroll(3, x, merge_outputs=True)  # its first state has no batch size
        result = {
            "cell": preflight(model=steps, inputs=[(4, 3, 5)], train=True),
            "block": preflight(model=nn.Embedding(1000, 4, sparse_grad=True), inputs=[(8,)], train=True),
            "symbol": preflight(model=table, inputs=[(8,)], train=True),
            "slope": preflight(model=nn.PReLU(), inputs=[(2, 16, 4)], train=True),
            "bias": preflight(model=sym.FullyConnected(x, weight, bias, num_hidden=30), inputs=[(8, 20)]),
        }
        """,
    )
    assert {name: report["verdict"] for name, report in reports.items()} == dict.fromkeys(reports, "clear")


def test_a_parameter_is_an_error_only_if_it_is_too_short(run):
    short, long = run(
        "1.9.1", "result = [preflight(model=nn.BatchNorm(in_channels=n), inputs=[(4, 8)]) for n in (7, 9)]"
    )
    assert (causes(short), causes(long)) == (["shape.mismatch"], [])
    assert [(each["id"], each["severity"]) for each in long["findings"]] == [("shape.mismatch", "warning")]
