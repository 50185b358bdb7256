"""The forward pass. It imports torch."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from objdisco import Array, ObjdiscoError
from objdisco_plugins.networks.checkpoint import Checkpoint
from objdisco_plugins.networks.vit_weights import Affine, Block, read_weights

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255
_N_LINK_BLOCKS = 2


@functools.cache
def choose_hardware(device: str, precision: str) -> tuple[str, str]:
    """The device and precision with "auto" resolved. Emulated bfloat16 is slower than float32."""
    has_gpu = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if device == "auto":
        device = next((name for name, present in has_gpu.items() if present), "cpu")
    if not has_gpu.get(device, True):
        raise ObjdiscoError(f"PyTorch finds no '{device}' device. Use descriptor.device=auto.")
    if precision == "auto":
        native = device == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
        precision = "bfloat16" if native else "float32"
    return device, precision


@contextmanager
def one_thread() -> Iterator[None]:
    """Workers share out the cores, and sums taken by several threads would differ with their number."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(n_threads)


class Network:
    """A ViT whose matrix products run at `precision`. Norms and the residual stream stay in float32."""

    def __init__(self, checkpoint: Checkpoint, device: str, precision: str) -> None:
        self._device, self._dtype = device, getattr(torch, precision)
        self._weights = read_weights(checkpoint)
        self.patch_size = int(self._weights.patches[0].shape[-1])
        self._blocks = [
            Block(*(self._placed(part, name.endswith("norm")) for name, part in block._asdict().items()))
            for block in self._weights.blocks
        ]
        self._weights.blocks.clear()
        self._patches, self._norm = self._placed(self._weights.patches), self._placed(self._weights.norm)
        self._prefix = self._weights.prefix.to(device)
        self._positions = functools.lru_cache(maxsize=32)(self._interpolated_positions)

    def __call__(self, pixels: Array, with_links: bool, keys_only: bool) -> dict[str, Array]:
        """The fields of `PatchFeatures` for (h, w, 3) RGB, padded at the bottom and right to whole patches."""
        with one_thread(), torch.inference_mode():
            found = self._forward(pixels, with_links and not keys_only, keys_only)
            return {name: value.half().cpu().numpy() for name, value in found.items()}

    def _forward(self, pixels: Array, with_links: bool, keys_only: bool) -> dict[str, Tensor]:
        image = torch.from_numpy((pixels - _IMAGENET_MEAN) / _IMAGENET_SPREAD).to(self._device).permute(2, 0, 1)
        image = functional.pad(image, (0, -image.shape[2] % self.patch_size, 0, -image.shape[1] % self.patch_size))
        patches = functional.conv2d(image[None], *self._patches, stride=self.patch_size)[0]
        width, *grid = patches.shape
        state = torch.cat([self._prefix, patches.flatten(1).T + self._positions(*grid)])
        first, n_heads = len(self._prefix), self._weights.n_heads
        scale = (width // n_heads) ** -0.5

        links = []
        for index, block in enumerate(self._blocks):
            qkv = functional.linear(_normalized(state, block.attention_norm).to(self._dtype), *block.qkv)
            queries, keys, values = qkv.view(len(state), 3, n_heads, -1).permute(1, 2, 0, 3)
            if keys_only and index == len(self._blocks) - 1:
                return {"keys": keys[:, first:].transpose(0, 1).reshape(*grid, width)}
            if with_links and index >= len(self._blocks) - _N_LINK_BLOCKS:
                logits = (queries[:, first:] * scale) @ keys[:, first:].mT
                links.append(logits.float().softmax(dim=-1).mean(dim=0))
            mixed = _attend(queries, keys, values)
            state += functional.linear(mixed.transpose(0, 1).flatten(1), *block.projection)
            hidden = functional.linear(_normalized(state, block.mlp_norm).to(self._dtype), *block.expansion)
            state += functional.linear(functional.gelu(hidden), *block.contraction)

        attention = (queries[:, :1].float() * scale @ keys.float().mT).softmax(dim=-1)[:, 0, first:].mean(dim=0)
        found = {
            "tokens": _normalized(state, self._norm)[first:].view(*grid, width),
            "keys": keys[:, first:].transpose(0, 1).reshape(*grid, width),
            "attention": (attention / attention.mean()).view(*grid),
        }
        if links:
            found["links"] = torch.stack(links).mean(dim=0) * len(attention)
        return found

    def _placed(self, part: Affine, exact: bool = True) -> Affine:
        weight, bias = (tensor.to(self._device, torch.float32 if exact else self._dtype) for tensor in part)
        return weight, bias

    def _interpolated_positions(self, rows: int, columns: int) -> Tensor:
        # As each model was released: those with registers are antialiased.
        resized = functional.interpolate(
            self._weights.positions, (rows, columns), mode="bicubic", antialias=len(self._prefix) > 1
        )
        return resized[0].flatten(1).T.contiguous().to(self._device)


@functools.lru_cache(maxsize=2)
def load_network(checkpoint: Checkpoint, device: str, precision: str) -> Network:
    return Network(checkpoint, device, precision)


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    if queries.is_cpu and queries.dtype == torch.bfloat16:  # here the fused kernel takes twice as long
        mixed: Tensor = (queries * queries.shape[-1] ** -0.5 @ keys.mT).softmax(dim=-1) @ values
        return mixed
    return functional.scaled_dot_product_attention(queries[None], keys[None], values[None])[0]


def _normalized(state: Tensor, norm: Affine) -> Tensor:
    return functional.layer_norm(state, state.shape[1:], *norm, eps=1e-6)
