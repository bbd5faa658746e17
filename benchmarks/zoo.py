"""Pre-flights of published models, at their usual batch. `python -m benchmarks.zoo [--all]`

Each should be conclusive, and exit 0 unless it has a true fault. A suite runs in one process, with one cache,
so that a call which several models make is rehearsed once. No weights are needed, and nothing is downloaded.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from fnmatch import fnmatch
from typing import Any, Iterator, NamedTuple

from . import measure
from .preflight import tool_on_the_path


class Case(NamedTuple):
    name: str
    arguments: str  # of lt_doctor.preflight, as Python


_VISION = [
    *("alexnet", "inceptionv3", "squeezenet1.0", "squeezenet1.1"),
    *(f"resnet{depth}_v{version}" for version in (1, 2) for depth in (18, 34, 50, 101, 152)),
    *(f"vgg{depth}{norm}" for norm in ("", "_bn") for depth in (11, 13, 16, 19)),
    *(f"densenet{depth}" for depth in (121, 161, 169, 201)),
    *(f"mobilenet{version}{width}" for version in ("", "v2_") for width in (1.0, 0.75, 0.5, 0.25)),
]
_DETECTORS = {
    "ssd_300_vgg16_atrous_voc": (32, 3, 300, 300),
    "ssd_512_resnet50_v1_voc": (32, 3, 512, 512),
    "ssd_512_mobilenet1.0_voc": (32, 3, 512, 512),
    "yolo3_darknet53_voc": (16, 3, 416, 416),
    "yolo3_mobilenet1.0_voc": (16, 3, 416, 416),
}
# What runs unless more is asked for: one or two models of each family.
_SAMPLE = [
    *("alexnet,*", "inceptionv3,*", "squeezenet1.1,*", "resnet18_v2,*", "resnet50_v1,*", "vgg11_bn,*"),
    *("densenet121,*", "mobilenet1.0,*", "mobilenetv2_1.0,*", "ssd_300_*", "yolo3_darknet53_*", "bert_*"),
]
_JOB = """\
import json, sys, time, warnings
import lt_doctor
from mxnet import gluon
warnings.simplefilter("ignore")

def detector(name):
    import gluoncv
    return gluoncv.model_zoo.get_model(name, pretrained=False, pretrained_base=False)

def yolo_targets(batch):
    # The true boxes, then five targets for each of the 10,647 anchors of a 416 x 416 image.
    return [(batch, 50, 4), *((batch, 10_647, width) for width in (1, 2, 2, 2, 20))]

def bert(name, **heads):
    import gluonnlp
    vocab = gluonnlp.vocab.BERTVocab(gluonnlp.data.Counter(map(str, range(30_517))))
    return gluonnlp.model.get_model(name, dataset_name=None, vocab=vocab, pretrained=False, **heads)[0]

def sentence_classifier(name):
    import gluonnlp
    return gluonnlp.model.BERTClassifier(bert(name, use_decoder=False, use_classifier=False), dropout=0.1)

entropy = gluon.loss.SoftmaxCrossEntropyLoss()
options = {"on_error": "warn", "assume_memory": "64G"}
for name, arguments in json.loads(sys.argv[1]):
    started = time.monotonic()
    report = eval(f"lt_doctor.preflight({arguments}, **options)")
    print(json.dumps([name, time.monotonic() - started, report.exit_code(), report.to_dict()]), flush=True)
"""


def _model_zoo() -> Iterator[Case]:
    for name in _VISION:
        side = 299 if name == "inceptionv3" else 224
        model = f"model=gluon.model_zoo.vision.get_model({name!r}), inputs=[(32, 3, {side}, {side})]"
        yield Case(f"{name}, training", f"{model}, loss=entropy, optimizer='sgd'")


def _toolkits() -> Iterator[Case]:
    for name, shape in _DETECTORS.items():
        model = f"model=detector({name!r})"
        targets = f"*yolo_targets({shape[0]})" if name.startswith("yolo") else ""
        yield Case(f"{name}, inference", f"{model}, inputs=[{shape}]")
        yield Case(f"{name}, training", f"{model}, inputs=[{shape}, {targets}], optimizer='sgd'")
    name, sentences = "bert_12_768_12", "(32, 128), (32, 128), (32,)"
    tuned = f"model=sentence_classifier({name!r}), inputs=[{sentences}]"
    yield Case(f"{name}, inference", tuned)
    yield Case(f"{name}, fine-tuning", f"{tuned}, loss=entropy, optimizer='bertadam'")
    yield Case(
        f"{name}, pre-training", f"model=bert({name!r}), inputs=[{sentences}, (32, 20)], optimizer='bertadam'"
    )


SUITES = {"1.9.1": _model_zoo, "2.0.0b1": _model_zoo, "toolkits": _toolkits}


def _reports(python: str, cases: list[Case]) -> Iterator[tuple[str, float, int, dict[str, Any]]]:
    # Away from our own pyproject.toml, which a pre-flight would read.
    command, folder = [python, "-c", _JOB, json.dumps(cases)], tempfile.gettempdir()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as job:
        yield from map(json.loads, job.stdout or ())
    if job.returncode:
        sys.exit(f"The suite exited {job.returncode}.")


def _show(suite: str, name: str, seconds: float, report: dict[str, Any]) -> None:
    counts = ", ".join(f"{count} {kind}" for kind, count in (report["workload"]["calls"] or {}).items())
    print(f"{suite:<9} {name:<38} {report['verdict']:<13} {counts:<38} {seconds:4.0f} s")
    for finding in report["findings"]:
        print(f"    {finding['severity']} {finding['id']}: {finding['summary']}")
        print(*(f"        {line}" for line in finding["evidence"]), sep="\n")
    for note in report["notes"]:
        print(f"    {note}")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=SUITES, help="all of them, unless some are named")
    chosen = parser.add_mutually_exclusive_group()
    chosen.add_argument("--all", action="store_true", help="every model, and not one or two of each family")
    chosen.add_argument("--only", nargs="+", metavar="PATTERN", help="of the cases' names, as in 'vgg*'")
    parser.add_argument("--cache", help="a folder that keeps the rehearsals, to go on after an interruption")
    asked = parser.parse_args()
    patterns = ["*"] if asked.all else asked.only or _SAMPLE
    totals = {suite: _run(suite, patterns, asked.cache) for suite in asked.suite or SUITES}
    for suite, (exits, inconclusive) in totals.items():
        remark = f"of {sum(exits.values())} pre-flights, {exits[0]} exit 0 and {exits[1]} find a fault"
        measure.show(f"{suite}: inconclusive", inconclusive, 0, "", remark)


def _run(suite: str, patterns: list[str], cache: str | None) -> tuple[Counter[int], int]:
    """How many end with each exit code, and how many are inconclusive, with a fault or without."""
    is_wheel = suite != "toolkits"
    python = measure.mxnet_python(suite) if is_wheel else measure.environments().toolkits_python()
    cases = [case for case in SUITES[suite]() if any(fnmatch(case.name, each) for each in patterns)]
    exits: Counter[int] = Counter()
    inconclusive = 0
    with tool_on_the_path(cache and f"{cache}/{suite}", is_for_toolkits=not is_wheel):
        for name, seconds, exit_code, report in _reports(python, cases):
            _show(suite, name, seconds, report)
            exits[exit_code] += 1
            inconclusive += not report["complete"]
    return exits, inconclusive


if __name__ == "__main__":
    main()
