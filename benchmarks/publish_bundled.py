"""Make a run's weights the bundled model: set its threshold on validation data, credit its data, and export it.

python benchmarks/publish_bundled.py WEIGHTS DATASET
"""

import sys
from dataclasses import replace
from pathlib import Path

from pfa_core.base.card import BUNDLED_WEIGHTS
from pfa_core.datasets.store import open_dataset
from pfa_core.detectors.exporting import to_onnx, write_graph
from pfa_core.metrics import match, working_threshold
from pfa_core.network.weights import load_weights, save_weights
from pfa_core.workflows.evaluate import run_weights

CREDITS = {
    "licence": "Apache-2.0",
    "data": [
        "SSDD, training split without copies of test images (Zhang et al. 2021, Apache-2.0)",
        "Sentinel-1 cities (compiled by Hafner et al. 2021) and Irish Sea coasts: modified Copernicus Sentinel data",
        "simulated seas, coasts and ships",
    ],
    "started_from": "earlier stages on the same sources; see docs/model-card.md",
}


def main(weights, data):
    dataset = open_dataset(data)
    chips, (network, card) = dataset.split("val"), load_weights(weights)
    found, _ = run_weights(weights, dataset, chips, "cpu")
    threshold = working_threshold(match(found, [chip.truth for chip in chips], 1))
    card = replace(card, threshold=threshold, provenance=card.provenance | CREDITS)
    save_weights(BUNDLED_WEIGHTS, network, card)
    write_graph(to_onnx(network, card), BUNDLED_WEIGHTS.with_suffix(".onnx"))
    print(f"Bundled, with threshold {threshold}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
