"""Train the GluonTS estimator that is named, then forecast with it."""

import sys

import numpy
from gluonts.dataset.common import ListDataset
from gluonts.mx import DeepAREstimator, MQCNNEstimator, Trainer

from .results import seed, show, weights

ESTIMATORS = {"DeepAR": DeepAREstimator, "MQCNN": MQCNNEstimator}

seed()
hours = numpy.arange(24 * 14)
series = [100 + 20 * numpy.sin(hours * numpy.pi / 12) + numpy.random.randn(hours.size) for _ in range(8)]
data = ListDataset([{"start": "2021-01-01", "target": each} for each in series], freq="H")

trainer = Trainer(epochs=2, num_batches_per_epoch=2)
trained = ESTIMATORS[sys.argv[1]](freq="H", prediction_length=24, trainer=trainer).train_model(data)
show("training", weights(trained.trained_net))
show(
    "inference",
    [each.quantile(level) for each in trained.predictor.predict(data) for level in (0.1, 0.5, 0.9)],
)
