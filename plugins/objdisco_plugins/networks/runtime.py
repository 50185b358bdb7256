"""Running a graph. This is the only module that imports ONNX Runtime."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from objdisco import Array, ObjdiscoError
from objdisco_plugins.networks.graph import Graph

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


class GpuError(ObjdiscoError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"The GPU cannot be used: {self.reason}\nAdd device=cpu to run without it."


class Session:
    """A graph, ready to run on one thread: workers share out the cores, and results must not depend on them."""

    def __init__(self, graph: Graph, outputs: Mapping[str, str], device: str = "cpu") -> None:
        options = _onnxruntime().SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._names, self._on_gpu = list(outputs), device == "cuda"
        providers = [_CUDA, _CPU] if self._on_gpu else [_CPU]
        with self._explaining_gpu_errors():
            # Left to itself, ONNX Runtime answers a GPU's failure by moving to the processor.
            self._session = _onnxruntime().InferenceSession(
                graph.serialized(outputs), options, providers=providers, enable_fallback=False
            )
        if self._on_gpu and _CUDA not in self._session.get_providers():
            raise GpuError("ONNX Runtime could not start CUDA. Are CUDA and cuDNN installed?")

    def __call__(self, **inputs: Array) -> dict[str, Array]:
        with self._explaining_gpu_errors():
            return dict(zip(self._names, self._session.run(self._names, inputs), strict=True))

    @contextmanager
    def _explaining_gpu_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # ONNX Runtime's errors have no common base
            if self._on_gpu:
                raise GpuError(str(error).strip().partition("\n")[0]) from error
            raise


def is_built_for_cuda() -> bool:
    return _CUDA in _onnxruntime().get_available_providers()


def _onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at the first import; the Python switch comes too late
    import onnxruntime

    return onnxruntime
