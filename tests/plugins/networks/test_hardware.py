"""The choice of device. No GPU is needed: ONNX Runtime's sessions are made to act like those on one."""

import os

import numpy as np
import pytest

from objdisco import ObjdiscoError, Workload, preset
from objdisco.testing import toy_dataset
from objdisco_plugins.deep.descriptor import Vit
from objdisco_plugins.networks import hardware, runtime
from tiny_vit import write_tiny_vit

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


@pytest.fixture
def gpu(monkeypatch):
    """Set its `fault`. `runs` holds the id of the process of each pass."""
    onnxruntime = runtime._onnxruntime()

    class Gpu(onnxruntime.InferenceSession):
        fault, runs = None, []

        def __init__(self, model, options, providers, **rest):
            self.asked = providers
            super().__init__(model, options, providers=[CPU], **rest)

        def get_providers(self):
            return [CPU] if self.fault == "no driver" else self.asked

        def run(self, names, inputs):
            results = super().run(names, inputs)
            if CUDA not in self.asked:
                return results
            if self.fault == "no memory":
                raise RuntimeError("CUDA failure 2: out of memory")
            self.runs.append(os.getpid())
            return [result * np.nan if self.fault == "nonsense" else result for result in results]

    monkeypatch.setattr(onnxruntime, "InferenceSession", Gpu)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    hardware._gpu_fault.cache_clear()
    yield Gpu
    hardware._gpu_fault.cache_clear()


def notices(folder, **settings):
    return Vit(str(folder), **settings).forecast(Workload(1, 1, True))


@pytest.mark.parametrize(
    ("fault", "reason"), [("no driver", "could not start"), ("no memory", "out of memory"), ("nonsense", "wrong")]
)
def test_a_gpu_that_fails_its_trial_is_not_used(gpu, tmp_path, fault, reason):
    gpu.fault = fault
    assert Vit().hardware == ("int8", "cpu")
    assert reason in notices(tmp_path)
    with pytest.raises(ObjdiscoError, match=f"{reason}.*\nAdd device=cpu"):
        Vit(device="cuda").uses_gpu()


def test_one_process_makes_every_pass_on_a_gpu(gpu, tmp_path):
    images = toy_dataset(12, 0).train
    pipeline = preset("tokencut", descriptor=Vit(str(write_tiny_vit(tmp_path)), 48), n_jobs=2).fit(images)
    assert gpu.runs == [os.getpid()] * (1 + len(images))  # the trial comes first
    gpu.fault = "no memory"
    with pytest.raises(ObjdiscoError, match="out of memory\nAdd device=cpu"):
        pipeline.predict([np.zeros((30, 30, 3), np.uint8)])


def test_workers_and_int8_keep_to_the_processor(gpu, monkeypatch):
    assert Vit().hardware == ("float32", "cuda")
    assert Vit(precision="int8").hardware == ("int8", "cpu")
    with pytest.raises(ObjdiscoError, match="processor only"):
        Vit(precision="int8", device="cuda").uses_gpu()
    monkeypatch.setattr("multiprocessing.parent_process", object)
    assert not Vit().uses_gpu()


def test_cuda_without_its_build_names_the_package(gpu, monkeypatch):
    monkeypatch.setattr(runtime._onnxruntime(), "get_available_providers", lambda: [CPU])
    with pytest.raises(ObjdiscoError, match="onnxruntime-gpu"):
        Vit(device="cuda").uses_gpu()


def test_the_values_of_the_first_release_still_run_and_say_how(tmp_path):
    assert Vit(precision="bfloat16", device="mps").hardware == ("int8", "cpu")
    assert "no device 'mps'.\nprecision=bfloat16 stands for" in notices(tmp_path, precision="bfloat16", device="mps")
