"""Jobs that would spoil their weights, in one guard that raises at each. A comment marks each guilty line."""

import json
import warnings

import mxnet as mx
import numpy
from mxnet import autograd, gluon, nd

import lt_doctor

IS_2 = mx.__version__ >= "2"
F = mx.np if IS_2 else nd
CASES = []


def case(function):
    CASES.append(function)


def classic_case(function):
    CASES.extend([] if IS_2 else [function])


def dense(weights):
    net = gluon.nn.Dense(2, use_bias=False)
    net.initialize(mx.init.Constant(0.125))
    weights.append(lambda: [each.data() for each in net.collect_params().values()])
    return net


def batch(step, odd_one=0.0):
    """Return ones, but for one row of the third batch."""
    values = numpy.ones((4, 3), "float32")
    values[1] = odd_one if step == 2 else 1
    return F.array(values)


def train(net, loss_of, optimizer="sgd", steps=4, **options):
    trainer = gluon.Trainer(net.collect_params(), optimizer, {"learning_rate": 1e-9}, **options)
    for step in range(steps):
        with autograd.record():
            loss = loss_of(step)
        loss.backward()
        trainer.step(1)


def variable(weights):
    weight = F.ones((3,))
    weight.attach_grad()
    weights.append(lambda: [weight])
    return weight


@case
def behind_dropout_in_a_hybridized_block(weights):
    class Net(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.dense, self.dropout = dense(weights), gluon.nn.Dropout(0.5)

        def compute(self, module, x):
            return module.log(self.dropout(self.dense(x)) * 0 + self.dense(x))  # log

    if IS_2:
        Net.forward = lambda self, x: self.compute(mx.np, x)
    else:
        Net.hybrid_forward = Net.compute
    net = Net()
    net.hybridize()
    train(net, lambda step: net(batch(step)))


@case
def by_hand_in_place(weights):
    weight = variable(weights)
    for step in range(4):
        with autograd.record():
            loss = F.sqrt(batch(step) * weight)  # sqrt
        loss.backward()
        weight -= 0.01 * weight.grad


@case
def by_hand_with_an_assignment(weights):
    weight = variable(weights)
    for step in range(4):
        with autograd.record():
            loss = F.log2(batch(step) * weight)  # log2
        loss.backward()
        weight[:] = weight - 0.01 * weight.grad


@case
def in_the_batch(weights):
    net = dense(weights)
    train(net, lambda step: net(batch(step, numpy.nan)), "adam")  # batch


@case
def by_too_high_a_rate(weights):
    net, norm = dense(weights), gluon.nn.BatchNorm()
    norm.initialize()
    weights.append(lambda: [norm.running_var.data()])  # it overflows before any gradient does
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 20, "momentum": 0.9})
    for _ in range(60):
        with autograd.record():
            y = net(batch(2))
            loss = F.square(y) + 0 * F.tanh(norm(y))
        loss.backward()
        trainer.step(1)  # divergence


@case
def behind_a_normalisation(weights):
    net, norm = dense(weights), gluon.nn.BatchNorm()
    norm.initialize()
    weights.append(lambda: [each.data() for each in norm.collect_params().values()])
    train(net, lambda step: norm(net(F.log1p(batch(step, -2)))))  # log1p


@case
def behind_a_hybridized_normalisation(weights):
    net = gluon.nn.HybridSequential()
    net.add(dense([]), gluon.nn.BatchNorm())
    net[1].initialize()
    net.hybridize()
    weights.append(lambda: [each.data() for each in net.collect_params().values()])
    train(net, lambda step: net(F.arcsin(batch(step, 2))))  # arcsin


@case
def by_hand_under_new_names(weights):
    both = [variable([]), variable([])]
    weights.append(lambda: both)
    for step in range(4):
        with autograd.record():
            loss = F.arccosh(batch(step) * both[0] * both[1] + 1)  # arccosh
        loss.backward()
        both = [each * 0.99 - 0.01 * each.grad for each in both]
        for each in both:
            each.attach_grad()


@classic_case
def by_hand_in_numpy(weights):
    weight = variable(weights)
    for step in range(4):
        with autograd.record():
            loss = nd.log10(batch(step) * weight)  # log10
        loss.backward()
        weight[:] = weight.asnumpy() - 0.01 * weight.grad.asnumpy()


@classic_case
def on_a_kvstore(weights):
    net = dense(weights)
    store = mx.kv.create("local")
    train(net, lambda step: nd.rsqrt(net(batch(step))), kvstore=store, update_on_kvstore=True)  # rsqrt


@classic_case
def on_a_kvstore_with_an_updater_of_its_own(weights):
    weight, store = variable(weights), mx.kv.create("local")
    store.init(0, weight)
    store._set_updater(lambda _, gradient, stored: stored.__isub__(0.01 * gradient))
    for step in range(4):
        with autograd.record():
            loss = nd.rcbrt(batch(step) * weight)  # rcbrt
        loss.backward()
        store.push(0, weight.grad)
        store.pull(0, out=weight)


@classic_case
def in_a_module_on_two_devices(weights):
    data = mx.sym.var("data")
    scaled = mx.sym.reciprocal(data)  # reciprocal
    net = mx.sym.LinearRegressionOutput(
        mx.sym.FullyConnected(mx.sym.BatchNorm(scaled), num_hidden=1), name="softmax"
    )
    module = mx.mod.Module(net, context=[mx.cpu(0), mx.cpu(1)])
    weights.append(lambda: [each for kind in module.get_params() for each in kind.values()])
    values = numpy.ones((16, 3))
    values[11] = 0
    module.fit(mx.io.NDArrayIter(values, numpy.ones((16, 1)), batch_size=4), num_epoch=1, eval_metric="mse")


@classic_case
def in_gradients_that_are_added_up(weights):
    net = dense(weights)
    net.collect_params().setattr("grad_req", "add")
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    for step in range(4):
        with autograd.record():
            loss = nd.cbrt(net(batch(step)))  # cbrt
        loss.backward()
    trainer.step(4)


@classic_case
def past_the_range_of_float16(weights):
    net = dense(weights)
    train(net, lambda step: nd.exp(net(batch(step, 40)).astype("float16")))  # exp


@classic_case
def in_a_row_that_is_wholly_masked(weights):
    net = dense(weights)
    masks = [nd.array([[0, -numpy.inf]]), nd.array([[-numpy.inf, -numpy.inf]])]
    train(net, lambda step: nd.softmax(net(batch(0)) + masks[step == 2]))  # softmax


@classic_case
def in_the_optimizer(weights):
    weight = variable(weights)
    mx.optimizer.get_updater(mx.optimizer.Adam(epsilon=0))(0, nd.zeros(3), weight)  # optimizer


@classic_case
def after_the_backward_pass(weights):
    net = dense(weights)
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    with autograd.record():
        loss = net(batch(0))
    loss.backward()
    net.weight.grad()[:] /= 0
    trainer.step(1)  # unknown


warnings.simplefilter("ignore")
outcomes = {}
with lt_doctor.guard() as guard:
    for each in CASES:
        getters = []
        try:
            each(getters)
            outcomes[each.__name__] = "finished"
        except lt_doctor.PreflightError:
            is_kept = all(numpy.isfinite(array.asnumpy()).all() for get in getters for array in get())
            outcomes[each.__name__] = "stopped" if is_kept else "stopped too late"
print(json.dumps({"outcomes": outcomes, "report": guard.report.to_dict()}))
