"""A tiny ViT with random weights, saved as timm or transformers would save it."""

import json

import numpy as np
from safetensors.numpy import save_file

WIDTH, PATCH, DEPTH, SIDE = 64, 4, 2, 5


def write_tiny_vit(folder, naming="timm", seed=0):
    """The same seed gives the same network under both namings. Its features mostly follow a patch's colour."""
    rng = np.random.default_rng(seed)

    def normal(*shape, spread=0.05):
        return rng.normal(0, spread, shape).astype(np.float32)

    def layer(name, *shape):
        tensors[f"{name}.weight"], tensors[f"{name}.bias"] = normal(*shape) + (len(shape) == 1), normal(shape[0])

    tensors = {"cls_token": normal(1, 1, WIDTH), "pos_embed": normal(1, 1 + SIDE**2, WIDTH)}
    layer("patch_embed.proj", WIDTH, 3, PATCH, PATCH)
    layer("norm", WIDTH)
    for block in (f"blocks.{index}" for index in range(DEPTH)):
        for name, *shape in [
            ("norm1", WIDTH),
            ("attn.qkv", 3 * WIDTH, WIDTH),
            ("attn.proj", WIDTH, WIDTH),
            ("norm2", WIDTH),
            ("mlp.fc1", 2 * WIDTH, WIDTH),
            ("mlp.fc2", WIDTH, 2 * WIDTH),
        ]:
            layer(f"{block}.{name}", *shape)
        for scale in ("ls1", "ls2"):
            tensors[f"{block}.{scale}.gamma"] = 0.5 + normal(WIDTH)

    config = {"architecture": "vit_tiny"}
    if naming == "transformers":
        tensors, config = _as_transformers(tensors), {"model_type": "dinov2", "num_attention_heads": 1}
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def _as_transformers(tensors):
    renames = {
        "cls_token": "embeddings.cls_token",
        "pos_embed": "embeddings.position_embeddings",
        "patch_embed.proj": "embeddings.patch_embeddings.projection",
        "blocks": "encoder.layer",
        "attn.proj": "attention.output.dense",
        "ls1.gamma": "layer_scale1.lambda1",
        "ls2.gamma": "layer_scale2.lambda1",
        "norm.": "layernorm.",
    }
    renamed = {}
    for name, value in tensors.items():
        for old, new in renames.items():
            name = name.replace(old, new)
        if "attn.qkv" in name:
            for part, third in zip(("query", "key", "value"), np.split(value, 3), strict=True):
                renamed[name.replace("attn.qkv", f"attention.attention.{part}")] = third
        else:
            renamed[name] = value
    return renamed
