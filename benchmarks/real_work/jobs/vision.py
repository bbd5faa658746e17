"""Train the GluonCV model that is named for a few steps, with its own targets and loss, then predict."""

from __future__ import annotations

import sys
from typing import Any, Callable, Tuple

import gluoncv
import mxnet as mx
import numpy
from gluoncv.data.transforms.presets import ssd, yolo
from mxnet import autograd, gluon

from .results import gradients, seed, show, uniform, weights

BATCH = 2
# A model, a batch of images, and a function that returns the terms of the loss on those images.
Task = Tuple[Any, Any, Callable[[], Any]]


def _detector(name: str) -> Any:
    net = gluoncv.model_zoo.get_model(name, pretrained_base=False)
    net.initialize()
    return net


def _labelled_photos(transform: Any) -> list[Any]:
    """Return a batch of photos of two objects each, as the model's training transform gives them."""
    objects = numpy.array([[20, 30, 200, 220, 3], [150, 100, 310, 230, 7]], dtype="float32")
    photos = [mx.nd.array(numpy.random.randint(0, 256, (240, 320, 3)), dtype="uint8") for _ in range(BATCH)]
    samples = [transform(photo, objects) for photo in photos]
    return [gluoncv.data.batchify.Pad(pad_val=-1)(column).copyto(mx.cpu()) for column in zip(*samples)]


def _ssd() -> Task:
    net = _detector("ssd_300_mobilenet0.25_voc")
    with autograd.train_mode():
        anchors = net(mx.nd.zeros((1, 3, 300, 300)))[2]
    images, classes, boxes = _labelled_photos(ssd.SSDDefaultTrainTransform(300, 300, anchors))
    loss = gluoncv.loss.SSDMultiBoxLoss()
    return net, images, lambda: loss(*net(images)[:2], classes, boxes)[0]


def _yolo3() -> Task:
    net = _detector("yolo3_mobilenet0.25_voc")
    images, *targets, boxes = _labelled_photos(yolo.YOLO3DefaultTrainTransform(224, 224, net))
    return net, images, lambda: net(images, boxes, *targets)


def _fast_scnn() -> Task:
    net = gluoncv.model_zoo.FastSCNN(nclass=19, aux=True, height=256, width=256)
    net.initialize()
    images = uniform(BATCH, 3, 256, 256)
    labels = mx.nd.array(numpy.random.randint(-1, 19, (BATCH, 256, 256)))  # -1 is a pixel with no label
    loss = gluoncv.loss.MixSoftmaxCrossEntropyLoss(aux=True)
    return net, images, lambda: [loss(*net(images), labels)]


seed()
model, batch, losses = {"SSD": _ssd, "YOLO3": _yolo3, "FastSCNN": _fast_scnn}[sys.argv[1]]()
model.hybridize(static_alloc=True)
trainer = gluon.Trainer(model.collect_params(), "sgd", {"learning_rate": 1e-4, "momentum": 0.9, "wd": 5e-4})
for step in range(3):
    with autograd.record():
        terms = losses()
    autograd.backward(terms)
    trainer.step(BATCH)
    show(f"step {step}", [*terms, *gradients(model), *weights(model)])
model.hybridize(static_alloc=True)  # YOLO3 takes other inputs when it predicts, and so needs a new graph
show("inference", model(batch))
