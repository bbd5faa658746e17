"""A script that makes common mistakes with a real MXNet. Its last line has their errors, as JSON."""

import json
import os
import traceback

import mxnet as mx
from mxnet import autograd, nd


def written(name, content):
    with open(name, "wb") as file:
        file.write(content)
    return name


def saved():
    nd.save("whole.params", {"weight": nd.ones((40, 40))})
    with open("whole.params", "rb") as file:
        return file.read()


def recorded():
    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        return x, x * x


def in_place():
    _, y = recorded()
    with autograd.record():
        y += 1


def backward_twice():
    _, y = recorded()
    y.backward()
    y.backward()


def unused_variable():
    other, _ = recorded()
    autograd.grad(recorded()[1], [other])


def key_made_twice():
    store = mx.kv.create()
    store.init("w", nd.ones(2))
    store.init("w", nd.ones(2))


def mixed_keys():
    store = mx.kv.create()
    store.init("w", nd.ones(2))
    store.init(3, nd.ones(2))


def unsorted_csr():
    nd.sparse.csr_matrix(([1, 1], [2, 0], [0, 2]), shape=(1, 3)).check_format()


def other_shape_semantics():
    with mx.np_shape(True):
        nd.save("numpy.params", [nd.ones(2)])
    nd.load("numpy.params")


def record_file(content):
    return mx.recordio.MXRecordIO(written("data.rec", content), "r").read()


MISTAKES = {
    "half a parameter file": lambda: nd.load(written("half.params", saved()[:3000])),
    "an empty parameter file": lambda: nd.load(written("empty.params", b"")),
    "a web page for parameters": lambda: nd.load(written("page.params", b"<html>Not found</html>" * 9)),
    "half a symbol file": lambda: mx.sym.load(written("half.json", mx.sym.var("x").tojson()[:60].encode())),
    "an empty symbol file": lambda: mx.sym.load(written("empty.json", b"")),
    "a text for records": lambda: record_file(b"these are no records"),
    "half a record": lambda: record_file(bytes.fromhex("0a23d7ce40000000") + b"short"),
    "a text for an image": lambda: mx.image.imdecode(b"this is no image").asnumpy(),
    "an empty image": lambda: mx.image.imdecode(b"").asnumpy(),
    "no parameter file": lambda: nd.load("absent.params"),
    "no image file": lambda: mx.image.imread("absent.jpg"),
    "no CSV file": lambda: mx.io.CSVIter(data_csv="absent.csv", data_shape=(2,), batch_size=1),
    "a short row": lambda: mx.io.CSVIter(
        data_csv=written("a.csv", b"1,2\n"), data_shape=(3,), batch_size=1
    ).next(),
    "an id past the end": lambda: nd.take(nd.ones((3, 2)), nd.array([7]), mode="raise").asnumpy(),
    "an index past the end": lambda: nd.gather_nd(nd.ones((3, 2)), nd.array([[7]])).asnumpy(),
    "an unsorted CSR array": unsorted_csr,
    "two dtypes": lambda: (nd.ones(2) + nd.ones(2, dtype="float64")).asnumpy(),
    "two dtypes in a layer": lambda: nd.FullyConnected(
        nd.ones((1, 2), dtype="float64"), nd.ones((1, 2)), num_hidden=1, no_bias=True
    ).asnumpy(),
    "float16 in a product": lambda: nd.FullyConnected(
        *[nd.ones((1, 2), dtype="float16")] * 2, num_hidden=1, no_bias=True
    ).asnumpy(),
    "integers in a product": lambda: nd.dot(*[nd.ones((2, 2), dtype="int32")] * 2).asnumpy(),
    "no recording": lambda: nd.ones(2).backward(),
    "a second backward": backward_twice,
    "an update in place": in_place,
    "an unused variable": unused_variable,
    "a key made twice": key_made_twice,
    "an unknown key": lambda: mx.kv.create().pull("w", out=nd.ones(2)),
    "mixed keys": mixed_keys,
    "no NCCL": lambda: mx.kv.create("nccl"),
    "other shape semantics": other_shape_semantics,
    "two unknown lengths": lambda: nd.ones(4).reshape((-1, -1)),
    "a larger reshape": lambda: nd.ones(4).reshape((3, 3)),
    "an unknown input": lambda: mx.sym.relu(mx.sym.var("x")).infer_shape(y=(1,)),
    "a bad attribute": lambda: nd.Activation(nd.ones(2), act_type="rellu"),
}

if __name__ == "__main__":
    errors = {}
    for name, mistake in MISTAKES.items():
        try:
            mistake()
        except Exception:
            errors[name] = traceback.format_exc()
    print(json.dumps(errors), flush=True)
    os._exit(0)  # the engine would raise the same errors again on its way out
