"""Prints the seconds that OpenVINO needs for a megapixel, in int8, with `peer_openvino.py WIDTH DEPTH`.

The network has the trunk's shape and random weights. This runs in the peers' environment, without tk.
"""

import sys
import timeit

import numpy as np
import openvino
from openvino import opset13 as ops

SIDE = 512
rng = np.random.default_rng(0)


def rounded(node: openvino.Node, low: float, high: float, steps: int) -> openvino.Node:
    """OpenVINO compiles a convolution between two of these to int8."""
    ends = ops.constant(np.float32(low)), ops.constant(np.float32(high))
    return ops.fake_quantize(node, *ends, *ends, steps)


def convolution(node: openvino.Node, side: int, outputs: int) -> openvino.Node:
    inputs = node.get_output_shape(0)[1]
    weights = ops.constant(rng.uniform(-0.07, 0.07, (outputs, inputs, side, side)).astype(np.float32))
    if inputs > 1:  # the page itself keeps its precision
        node, weights = rounded(node, -0.4, 4, 256), rounded(weights, -0.2, 0.2, 255)
    padding = [side // 2] * 2
    node = ops.convolution(node, weights, [1, 1], padding, padding, [1, 1])
    return ops.add(node, ops.constant(rng.uniform(0, 0.02, (1, outputs, 1, 1)).astype(np.float32)))


width, depth = map(int, sys.argv[1:])
node = page = ops.parameter([1, 1, SIDE, SIDE], np.float32)
for side in [5] + [3] * depth:
    node = ops.prelu(convolution(node, side, width), ops.constant(np.float32([0.1])))
network = openvino.Model([convolution(node, 1, 9)], [page])
compiled = openvino.Core().compile_model(network, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
pixels = rng.random((1, 1, SIDE, SIDE), np.float32)
print(min(timeit.repeat(lambda: compiled(pixels), number=1, repeat=8)) * 1e6 / SIDE**2)
