"""Plays a Gymnasium environment with onnxruntime alone: `python play.py player.onnx Pendulum-v1`.

Make the model with `league export --native --out player.onnx`.
"""

import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before the import, or onnxruntime reports to its makers

import gymnasium
import numpy as np
import onnxruntime

model, env = onnxruntime.InferenceSession(sys.argv[1]), gymnasium.make(sys.argv[2])
inputs = {each.name: each for each in model.get_inputs()}
dtype = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8, "tensor(int64)": np.int64}[inputs["observation"].type]
memory = {"memory": np.zeros((1, inputs["memory"].shape[1]), np.float32)} if "memory" in inputs else {}

observation, info = env.reset(seed=0)
total, is_over = 0.0, False
while not is_over:
    given = {"observation": np.array([observation], dtype), **memory}
    if "action_mask" in inputs:
        given["action_mask"] = np.array([info["action_mask"]], bool)
    outputs = dict(zip((each.name for each in model.get_outputs()), model.run(None, given), strict=True))
    memory = {"memory": outputs["next_memory"]} if memory else {}
    observation, reward, terminated, truncated, info = env.step(outputs["top_action"][0])
    total, is_over = total + reward, terminated or truncated
print("Return:", total)
