"""Fine-tune the bundled model for one short epoch on the simulated demo chips, and compare the two."""

import pfa_core

data = pfa_core.prepare(pfa_core.demo().chips, "demo/dataset", force=True).dataset
run = pfa_core.train(data, weights="bundled", epochs=1, size=128, rate=2e-4)

print(pfa_core.evaluate(data, ["bundled", run.weights], split="val", draws=50).comparison().markdown())
