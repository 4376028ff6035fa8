import os
from pathlib import Path

import pytest

import pfa_core
from pfa_core.simulate.chips import random_seascape, write_seascape
from tests.support import TINY, BlobDetector


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("PFA_TEST_DATA"):
        pytest.skip("PFA_TEST_DATA does not name the real data")
    return Path(os.environ["PFA_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """Eight training chips, and two each for validation and test."""
    folder = tmp_path_factory.mktemp("dataset")
    for seed, split in enumerate(["train"] * 8 + ["val", "test"] * 2):
        write_seascape(folder / "source", split, f"sea{seed}", random_seascape(seed, 96, 3))
    return Path(pfa_core.prepare(folder / "source", folder / "prepared").dataset)


@pytest.fixture(scope="session")
def run(dataset, tmp_path_factory):
    return pfa_core.train(dataset, tmp_path_factory.mktemp("run"), epochs=1, **TINY)


@pytest.fixture
def blobs(monkeypatch):
    """Put a perfect blob detector in the network's place."""
    monkeypatch.setattr("pfa_core.detectors.loading._load", lambda *_: (BlobDetector(), "blobs"))
