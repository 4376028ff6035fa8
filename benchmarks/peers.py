"""The peers, each run as a process of its own in an environment that has ultralytics, sahi, openvino and rasterio.

    python benchmarks/peers.py export WEIGHTS            YOLO11n to OpenVINO, beside the weights
    python benchmarks/peers.py tuned WEIGHTS SCENE OUT   the fastest pipeline that we could build on YOLO11n
    python benchmarks/peers.py sahi WEIGHTS SCENE OUT    SAHI as it comes, given an 8-bit stretch
    python benchmarks/peers.py train SETTINGS OUT        Ultralytics' trainer, with JSON settings

Only this file imports Ultralytics (AGPL); the product never does.
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ["YOLO_OFFLINE"] = "1"
sys.modules["openvino_telemetry"] = None  # OpenVINO then falls back on a stub that sends nothing

WINDOW, STRIDE, CONFIDENCE = 640, 512, 0.4


def yolo(model):
    from ultralytics import YOLO, settings

    settings.update(sync=False)
    return YOLO(model)


def export(weights):
    yolo(weights).export(format="onnx", imgsz=WINDOW, simplify=False, device="cpu")


def stretch(amplitude, gain):
    import cv2

    return cv2.convertScaleAbs(amplitude, alpha=gain)


def starts(length):
    return sorted({min(start, max(length - WINDOW, 0)) for start in range(0, length, STRIDE)})


def sea_gain(scene):
    import numpy as np

    return 25 / np.median(scene.read(1, window=((scene.height - 64, scene.height), (0, scene.width))))


def tuned(weights, path, out):
    """Strips from rasterio, every window through OpenVINO's asynchronous queue at its best precision, no torch."""
    import cv2
    import numpy as np
    import openvino
    import rasterio

    core = openvino.Core()
    core.set_property({"CACHE_DIR": str(Path(weights).parent / "openvino-cache")})
    steps = openvino.preprocess.PrePostProcessor(core.read_model(Path(weights).with_suffix(".onnx")))
    steps.input().tensor().set_element_type(openvino.Type.u8)
    steps.input().preprocess().convert_element_type(openvino.Type.f32).scale(255)
    queue = openvino.AsyncInferQueue(core.compile_model(steps.build(), "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"}))
    rows = [np.empty((0, 5))]

    def collect(request, corner):
        cells = request.get_output_tensor().data[0]
        cells = cells[:, cells[4] > CONFIDENCE].T
        rows.append(np.column_stack([cells[:, :2] - cells[:, 2:4] / 2 + corner, cells[:, 2:5]]))

    queue.set_callback(collect)
    with rasterio.Env(GTIFF_DIRECT_IO="YES"), rasterio.open(path) as scene:
        gain = sea_gain(scene)
        for y in starts(scene.height):
            strip = stretch(scene.read(1, window=((y, y + WINDOW), (0, scene.width))), gain)
            for x in starts(scene.width):
                queue.start_async(strip[None, None, :, x : x + WINDOW].repeat(3, 1), (x, y))
    queue.wait_all()
    table = np.vstack(rows)
    kept = table[np.array(cv2.dnn.NMSBoxes(table[:, :4], table[:, 4], CONFIDENCE, 0.3), int)]
    Path(out).write_text(json.dumps(np.hstack([kept[:, :2], kept[:, :2] + kept[:, 2:4]]).tolist()))


def sahi(weights, path, out):
    import rasterio
    from PIL import Image
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    model = AutoDetectionModel.from_pretrained(
        "ultralytics", model=yolo(weights), confidence_threshold=CONFIDENCE, image_size=WINDOW
    )
    with rasterio.open(path) as scene:
        image = Image.fromarray(stretch(scene.read(1), sea_gain(scene))).convert("RGB")
    result = get_sliced_prediction(image, model, WINDOW, WINDOW, verbose=0)
    Path(out).write_text(json.dumps([list(map(float, each.bbox.to_xyxy())) for each in result.object_prediction_list]))


def train(settings, out):
    """Records when each step ends. With ``steps``, stops after that many; with ``predict``, then scores that folder.

    On a CPU Ultralytics leaves one core idle, unless it is given ``threads``.
    """
    import torch

    settings, model, ends = json.loads(settings), yolo("yolo11n.yaml"), []
    steps, images = settings.pop("steps", None), settings.pop("predict", None)

    def step_ended(trainer):
        trainer.loss.item()
        ends.append(time.perf_counter())
        if len(ends) == steps:
            Path(out).write_text(json.dumps(ends))
            sys.exit(0)

    if threads := settings.pop("threads", None):
        model.add_callback("on_train_batch_start", lambda _: torch.set_num_threads(threads))
    model.add_callback("on_train_batch_end", step_ended)
    model.train(pretrained=False, plots=False, exist_ok=True, **settings)
    results = [
        {"file_name": Path(image.path).name, "category_id": 1, "bbox": [x0, y0, x1 - x0, y1 - y0], "score": score}
        for image in model.predict(images, conf=0.001, imgsz=settings["imgsz"], stream=True, verbose=False)
        for x0, y0, x1, y1, score, _ in image.boxes.data.tolist()
    ]
    Path(out).write_text(json.dumps(results))


if __name__ == "__main__":
    {"export": export, "tuned": tuned, "sahi": sahi, "train": train}[sys.argv[1]](*sys.argv[2:])
