"""One side of the SVM benchmark, as a script, so that a peer may have its own environment.

Arguments: the module and name of an SVC class, the segments' file, and a file for the decisions.
Prints the wall and CPU seconds of training, those of deciding, and the support vectors' number.
"""

import importlib
import sys
import time

import numpy as np


def main(module: str, name: str, source: str, target: str) -> None:
    with np.load(source) as data:
        x, labels, unseen = data["x"], data["labels"], data["unseen"]
    gamma = 0.8 / float(x.var(axis=0).sum())
    kind = getattr(importlib.import_module(module), name)
    model = kind(C=5.0, gamma=gamma, decision_function_shape="ovo")
    if module.startswith("sklearn"):
        model.set_params(cache_size=1000)
    model.fit(x[:500], labels[:500]).decision_function(x[:10])  # Loads compiled code.
    clock = [(time.perf_counter(), time.process_time())]
    model.fit(x, labels)
    clock.append((time.perf_counter(), time.process_time()))
    decisions = model.decision_function(unseen)
    clock.append((time.perf_counter(), time.process_time()))
    np.save(target, decisions)
    vectors = model.machine_.vectors if hasattr(model, "machine_") else model.support_
    print(*np.diff(clock, axis=0).ravel(), len(vectors))


if __name__ == "__main__":
    main(*sys.argv[1:])
