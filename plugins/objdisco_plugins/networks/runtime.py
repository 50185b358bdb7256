"""Running a graph. This is the only module that imports ONNX Runtime."""

import os
from collections.abc import Mapping

from objdisco import Array
from objdisco_plugins.networks.graph import Graph


class Session:
    """A graph, ready to run on one thread: workers share out the cores, and results must not depend on them."""

    def __init__(self, graph: Graph, outputs: Mapping[str, str], device: str = "cpu") -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at the first import; the Python switch comes too late
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        providers = ["CUDAExecutionProvider"] * (device == "cuda") + ["CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(graph.serialized(outputs), options, providers=providers)
        self._names = list(outputs)

    def __call__(self, **inputs: Array) -> dict[str, Array]:
        return dict(zip(self._names, self._session.run(self._names, inputs), strict=True))
