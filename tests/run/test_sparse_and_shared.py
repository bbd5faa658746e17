"""Healthy jobs whose gradients are sparse, or whose parameters have another shape than the usual one."""

import pytest

from ..marks import slow

OLD, NEW = "1.9.1", "2.0.0b1"


def test_a_table_with_a_sparse_gradient_is_clear_however_it_is_run(job):
    code = """
        ids = nd.array([[2, 70_000]], dtype="int32")
        for is_hybrid, optimizer in ((False, "sgd"), (True, "adam"), (True, "adagrad")):
            table = gluon.nn.Embedding(300_000, 16, sparse_grad=True)
            table.initialize()
            table.hybridize(is_hybrid)
            with autograd.record():
                rows = table(ids)
            rows.backward()
            gluon.Trainer(table.collect_params(), optimizer).step(1)

        rows = mx.sym.Embedding(mx.sym.var("data"), input_dim=300_000, output_dim=16, sparse_grad=True)
        module = mx.mod.Module(mx.sym.MakeLoss(rows.sum()), label_names=None)
        module.bind([("data", ids.shape)])
        module.init_params()
        module.forward_backward(mx.io.DataBatch([ids]))
        nd.waitall()
        """
    job(OLD, code).assert_clear()


@pytest.mark.parametrize("version", [OLD, slow(NEW)])
def test_an_update_is_said_to_become_dense_only_where_mxnet_makes_it_so(job, version):
    code = """
        gradient = nd.sparse.row_sparse_array((nd.ones((1, 16)), [7]), shape=(300_000, 16))
        weight, mean, variance = (nd.ones(gradient.shape) for _ in range(3))
        nd.sgd_update(weight, gradient, lr=0.1, out=weight)
        nd.sgd_mom_update(weight, gradient, mean, lr=0.1, momentum=0.9, out=weight)
        nd.adam_update(weight, gradient, mean, variance, lr=0.1, out=weight)
        sparse = [each.tostype("row_sparse") for each in (weight, mean, variance)]
        nd.ftrl_update(sparse[0], gradient, *sparse[1:], lr=0.1, out=sparse[0])
        nd.signsgd_update(weight, gradient, lr=0.1, out=weight)
        nd.waitall()
        """
    findings = job(version, code).report["findings"]
    assert [(each["id"], each["subject"]) for each in findings] == [("sparse.densified", "signsgd_update")]


@pytest.mark.parametrize("version", [OLD, slow(NEW)])
def test_one_slope_may_serve_all_channels(job, version):
    code = """
        layer, x = gluon.nn.PReLU(), (mx.np if mx.__version__ > "2" else nd).ones((2, 16, 4, 4))
        layer.initialize()
        for is_hybrid in (False, True):
            layer.hybridize(is_hybrid)
            with autograd.record():
                y = layer(x)
            y.backward()
        """
    job(version, code).assert_clear()
