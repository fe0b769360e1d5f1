import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """Draw read-only rows of five overlapping classes of unequal size."""

    def draw(count, seed=0, classes=5):
        rng = np.random.default_rng(seed)
        shares = np.arange(1, classes + 1)
        labels = rng.choice(classes, count, p=shares / shares.sum())
        means = np.random.default_rng(99).normal(size=(classes, 8))
        rows = (means[labels] + rng.normal(size=(count, 8))).astype(np.float32)
        rows.flags.writeable = labels.flags.writeable = False
        return rows, labels

    return draw
