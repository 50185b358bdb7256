"""Choosing where the networks run, and with what numbers."""

import functools
import multiprocessing
from typing import Literal, NamedTuple

import numpy as np

from objdisco import ObjdiscoError
from objdisco_plugins.networks.graph import Graph, Precision
from objdisco_plugins.networks.runtime import GpuError, Session, is_built_for_cuda

DeviceSetting = Literal["auto", "cpu", "cuda", "mps"]
PrecisionSetting = Literal["auto", "int8", "float32", "bfloat16"]


class Hardware(NamedTuple):
    precision: Precision
    device: str


def choose_hardware(precision: PrecisionSetting, device: DeviceSetting) -> Hardware:
    """By default 8-bit products on the processor, or float32 on a GPU that has passed a trial."""
    if device == "cuda":
        if precision == "int8":
            raise ObjdiscoError("precision=int8 runs on the processor only. Leave it out, or add device=cpu.")
        if fault := _gpu_fault():
            raise GpuError(fault)
    if device == "cuda" or (_looks_for_gpu(precision, device) and not _gpu_fault()):
        return Hardware("float32", "cuda")
    return Hardware("float32" if precision == "float32" else "int8", "cpu")


def hardware_notices(precision: PrecisionSetting, device: DeviceSetting) -> list[str]:
    """Where the choice is not what the user may expect."""
    notices = []
    if _looks_for_gpu(precision, device) and (fault := _gpu_fault()):
        notices.append(f"The networks run on the processor, because the GPU failed its trial: {fault}")
    if device == "mps":
        notices.append("The networks run on the processor, because ONNX Runtime has no device 'mps'.")
    if precision == "bfloat16":
        notices.append(f"precision=bfloat16 stands for the fastest, here {choose_hardware(precision, device)[0]}.")
    return notices


def _looks_for_gpu(precision: PrecisionSetting, device: DeviceSetting) -> bool:
    """Workers and a sweep's parallel jobs do not, or they would all load the networks onto one GPU."""
    is_first_process = multiprocessing.parent_process() is None
    return device == "auto" and precision != "int8" and is_first_process and is_built_for_cuda()


@functools.cache
def _gpu_fault() -> str | None:
    """None if a small network, with the real ones' kinds of layer, gives on the GPU what it gives on the processor."""
    if not is_built_for_cuda():
        return "this ONNX Runtime is built without CUDA. Install onnxruntime-gpu in its place."
    rng, graph, width = np.random.default_rng(0), Graph(), 64
    cells = graph.op("Conv", graph.input("pixels", 4), rng.normal(size=(width, 3, 3, 3)))
    tokens = graph.norm(graph.transpose(graph.reshape(cells, 1, width, -1), 0, 2, 1), (np.ones(width), np.zeros(width)))
    hidden = graph.gelu(graph.linear(tokens, (rng.normal(0, width**-0.5, (width, width)), np.zeros(width))))
    outputs = {"mixed": graph.attention(hidden, tokens, tokens, 2)}
    pixels = rng.normal(size=(1, 3, 10, 10)).astype(np.float32)
    try:
        found, expected = (Session(graph, outputs, device)(pixels=pixels)["mixed"] for device in ("cuda", "cpu"))
    except GpuError as error:
        return error.reason
    return None if np.allclose(found, expected, atol=0.05) else "a trial pass gave wrong numbers."
