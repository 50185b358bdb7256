"""The networks as transformers runs them: what the tests and the benchmarks compare the graphs with."""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import functools

import torch
import transformers
from safetensors.torch import load_file

from objdisco_plugins.networks.inputs import normalised_pixels

torch.set_num_threads(1)
_TIMM_NAMES = {
    "cls_token": "embeddings.cls_token",
    "pos_embed": "embeddings.position_embeddings",
    "patch_embed.proj": "embeddings.patch_embeddings.projection",
    "blocks": "encoder.layer",
    "attn.proj": "attention.output.dense",
    "norm1": "layernorm_before",
    "norm2": "layernorm_after",
    "mlp.fc1": "intermediate.dense",
    "mlp.fc2": "output.dense",
}


def as_batch(pixels):
    return torch.tensor(normalised_pixels(pixels)).permute(2, 0, 1)[None]


def vit(checkpoint, **options):
    """DINOv2 as it is saved, or timm's small DINO in transformers' own ViT."""
    if "model_type" in checkpoint.config():
        return transformers.AutoModel.from_pretrained(checkpoint.folder, **options).requires_grad_(False)
    tensors = {}
    for name, tensor in load_file(checkpoint.weights_file).items():
        for old, new in _TIMM_NAMES.items():
            name = name.replace(old, new)
        if "attn.qkv" in name:
            for part, third in zip(("query", "key", "value"), tensor.chunk(3), strict=True):
                tensors[name.replace("attn.qkv", f"attention.attention.{part}")] = third
        else:
            tensors[f"layer{name}" if name.startswith("norm.") else name] = tensor
    config = transformers.ViTConfig(hidden_size=384, num_attention_heads=6, intermediate_size=1536, layer_norm_eps=1e-6)
    model = transformers.ViTModel.from_pretrained(
        None, config=config, state_dict=tensors, add_pooling_layer=False, **options
    )
    return functools.partial(model.requires_grad_(False), interpolate_pos_encoding=True)


def sam(checkpoint, size):
    """SAM 2 for square images of this size."""
    config = transformers.Sam2Config.from_pretrained(checkpoint.folder)
    config.prompt_encoder_config.image_size = size
    config.vision_config.backbone_feature_sizes = [[size // stride] * 2 for stride in (4, 8, 16)]
    return transformers.Sam2Model.from_pretrained(checkpoint.folder, config=config).requires_grad_(False)
