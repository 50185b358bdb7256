"""DINO and DINOv2 checkpoints, in timm's or transformers' naming, brought to one form."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from objdisco import Array, ObjdiscoError
from objdisco_plugins.networks.checkpoint import Checkpoint
from objdisco_plugins.networks.graph import Affine

_TIMM_HEAD_WIDTH = 64  # timm's config does not hold the number of heads
_SUPPORTED = "Use a DINO or DINOv2 ViT of small, base or large size, such as facebook/dinov2-with-registers-small."


class Block(NamedTuple):
    """Layer scales are folded into `projection` and `contraction`."""

    attention_norm: Affine
    qkv: Affine
    projection: Affine
    mlp_norm: Affine
    expansion: Affine
    contraction: Affine


@dataclass(frozen=True, eq=False)
class Weights:
    """`prefix` (1 + registers, d) holds the tokens before the patches. `positions` is (side, side, d)."""

    patches: Affine
    prefix: Array
    positions: Array
    blocks: list[Block]
    norm: Affine
    n_heads: int


def read_weights(checkpoint: Checkpoint) -> Weights:
    config = checkpoint.config()
    try:
        tensors = {key: value.astype(np.float32) for key, value in load_file(checkpoint.weights_file).items()}
        if str(config.get("model_type")).startswith("dinov2"):
            return _from_transformers(tensors, config["num_attention_heads"])
        if str(config.get("architecture")).startswith("vit_") and "norm_pre.weight" not in tensors:
            return _from_timm(tensors)
    except SafetensorError as error:
        raise ObjdiscoError(f"{checkpoint.weights_file} is damaged ({error}). Download it again.") from None
    except KeyError as error:
        raise ObjdiscoError(f"The backbone in {checkpoint.folder} has no {error}. {_SUPPORTED}") from None
    raise ObjdiscoError(f"The backbone in {checkpoint.folder} is of a kind that is not supported. {_SUPPORTED}")


def _affine(tensors: dict[str, Array], name: str, scale: str = "") -> Affine:
    weight, bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
    return (weight * tensors[scale][:, None], bias * tensors[scale]) if scale in tensors else (weight, bias)


def _tokens(class_token: Array, registers: Array | None, positions: Array) -> tuple[Array, Array]:
    side = int(positions.shape[1] ** 0.5)
    if positions.shape[1] > side * side:  # timm folds the class token's position into it when there are registers
        class_token = class_token + positions[:, :1]
    prefix = class_token if registers is None else np.concatenate([class_token, registers], axis=1)
    return prefix[0], positions[0, -side * side :].reshape(side, side, -1)


def _from_timm(tensors: dict[str, Array]) -> Weights:
    blocks: list[Block] = []
    while f"{(at := f'blocks.{len(blocks)}')}.norm1.weight" in tensors:
        blocks.append(
            Block(
                _affine(tensors, f"{at}.norm1"),
                _affine(tensors, f"{at}.attn.qkv"),
                _affine(tensors, f"{at}.attn.proj", f"{at}.ls1.gamma"),
                _affine(tensors, f"{at}.norm2"),
                _affine(tensors, f"{at}.mlp.fc1"),
                _affine(tensors, f"{at}.mlp.fc2", f"{at}.ls2.gamma"),
            )
        )
    prefix, positions = _tokens(tensors["cls_token"], tensors.get("reg_token"), tensors["pos_embed"])
    n_heads = max(1, prefix.shape[1] // _TIMM_HEAD_WIDTH)
    return Weights(_affine(tensors, "patch_embed.proj"), prefix, positions, blocks, _affine(tensors, "norm"), n_heads)


def _from_transformers(tensors: dict[str, Array], n_heads: int) -> Weights:
    blocks: list[Block] = []
    while f"{(at := f'encoder.layer.{len(blocks)}')}.norm1.weight" in tensors:
        parts = [_affine(tensors, f"{at}.attention.attention.{part}") for part in ("query", "key", "value")]
        blocks.append(
            Block(
                _affine(tensors, f"{at}.norm1"),
                (np.concatenate([weight for weight, _ in parts]), np.concatenate([bias for _, bias in parts])),
                _affine(tensors, f"{at}.attention.output.dense", f"{at}.layer_scale1.lambda1"),
                _affine(tensors, f"{at}.norm2"),
                _affine(tensors, f"{at}.mlp.fc1"),
                _affine(tensors, f"{at}.mlp.fc2", f"{at}.layer_scale2.lambda1"),
            )
        )
    prefix, positions = _tokens(
        tensors["embeddings.cls_token"],
        tensors.get("embeddings.register_tokens"),
        tensors["embeddings.position_embeddings"],
    )
    patches = _affine(tensors, "embeddings.patch_embeddings.projection")
    return Weights(patches, prefix, positions, blocks, _affine(tensors, "layernorm"), n_heads)
