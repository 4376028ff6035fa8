"""Write a network as standard ONNX (opset 17) that takes any batch of any size, with its card inside."""

import io
import logging
import re
import sys
import warnings
from pathlib import Path

import onnx
import torch

from pfa_core.base.boxes import Array
from pfa_core.base.card import Card
from pfa_core.base.files import write_bytes
from pfa_core.detectors.graph import runtime
from pfa_core.detectors.pytorch import Decoded
from pfa_core.network.model import Network
from pfa_core.network.weights import load_weights


def to_onnx(network: Network, card: Card) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Decoded(network).eval(),
            (torch.zeros(2, 96, 128, dtype=torch.uint8),),
            buffer,  # type: ignore[arg-type]
            input_names=["grey"],
            output_names=["scores", "boxes"],
            dynamic_axes={
                "grey": {0: "batch", 1: "height", 2: "width"},
                **{name: {0: "batch", 1: "cells"} for name in ("scores", "boxes")},
            },
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(model, {"weights": card.to_json()})
    return model


def quantise(model: onnx.ModelProto, windows: list[Array], path: Path) -> None:
    """Write ``model`` with its backbone and neck in int8, calibrated on ``windows``. The head stays in fp32."""
    quantization = runtime("onnxruntime.quantization")
    feeds = ({"grey": window} for window in windows)
    reader = type("Reader", (quantization.CalibrationDataReader,), {"get_next": lambda self: next(feeds, None)})()
    body = [
        node.name
        for node in model.graph.node
        if re.search("/(backbone|neck)/", node.name) and "attend" not in node.name
    ]
    logging.disable(logging.WARNING)  # it advises a pre-processing step that this graph does not need
    try:
        quantization.quantize_static(
            model,
            path,
            reader,
            per_channel=True,
            reduce_range=True,  # or sums overflow on CPUs without VNNI
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=body,
        )
    finally:
        logging.disable(logging.NOTSET)


if __name__ == "__main__":
    write_bytes(Path(sys.argv[2]), to_onnx(*load_weights(Path(sys.argv[1]))).SerializeToString())
