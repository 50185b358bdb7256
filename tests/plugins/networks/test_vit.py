import json

import numpy as np
import pytest

from objdisco import ImageContext, ObjdiscoError
from objdisco_plugins.deep.descriptor import Vit
from objdisco_plugins.deep.features import grid_shape, unit_rows
from objdisco_plugins.deep.vit_cuts import VitCuts
from tiny_vit import DEPTH, PATCH, SIDE, WIDTH, write_tiny_vit

PIXELS = np.random.default_rng(0).integers(0, 256, (SIDE * PATCH, SIDE * PATCH, 3), np.uint8)


def features(folder, pixels=PIXELS, n_patches=SIDE**2, precision="float32"):
    return Vit(str(folder), n_patches, precision=precision).patch_features(ImageContext.open(pixels))


def reference(folder):
    """The tokens and the class token's attention, from PyTorch's own layers."""
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file

    weights, layers = load_file(folder / "model.safetensors"), torch.nn.functional

    def pair(name):
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def norm(state, name):
        return layers.layer_norm(state, (WIDTH,), *pair(name), eps=1e-6)

    image = torch.tensor((PIXELS / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).float().permute(2, 0, 1)
    patches = layers.conv2d(image, *pair("patch_embed.proj"), stride=PATCH).flatten(1).T
    state = torch.cat([weights["cls_token"][0], patches]) + weights["pos_embed"][0]
    heads = torch.nn.MultiheadAttention(WIDTH, 1).requires_grad_(False)
    for at in (f"blocks.{index}" for index in range(DEPTH)):
        heads.in_proj_weight.data, heads.in_proj_bias.data = pair(f"{at}.attn.qkv")
        heads.out_proj.weight.data, heads.out_proj.bias.data = pair(f"{at}.attn.proj")
        mixed, attention = heads(*[norm(state, f"{at}.norm1")] * 3)
        state = state + weights[f"{at}.ls1.gamma"] * mixed
        hidden = layers.gelu(layers.linear(norm(state, f"{at}.norm2"), *pair(f"{at}.mlp.fc1")))
        state = state + weights[f"{at}.ls2.gamma"] * layers.linear(hidden, *pair(f"{at}.mlp.fc2"))
    return norm(state, "norm")[1:].numpy(), attention[0, 1:].numpy()


@pytest.mark.parametrize("naming", ["timm", "transformers"])
def test_the_pass_equals_one_made_of_stock_layers(tmp_path, naming):
    tokens, attention = reference(write_tiny_vit(tmp_path / "reference"))
    found = features(write_tiny_vit(tmp_path / naming, naming))
    np.testing.assert_allclose(found.tokens.reshape(-1, WIDTH), tokens, atol=5e-3)
    np.testing.assert_allclose(found.attention.ravel(), attention / attention.mean(), atol=5e-3)


def test_int8_and_the_shortened_pass_agree_with_the_whole_one(tmp_path):
    exact = features(write_tiny_vit(tmp_path))
    assert (features(tmp_path, precision="int8").directions * exact.directions).sum(axis=1).min() > 0.999
    detector = VitCuts(n_patches=SIDE**2, figure_backbone=str(tmp_path), precision="float32")
    keys = detector.patch_keys(ImageContext.open(PIXELS), "figure_backbone")
    np.testing.assert_array_equal(keys, exact.keys)


def test_an_image_at_its_own_size_is_padded_to_whole_patches(tmp_path):
    assert features(write_tiny_vit(tmp_path), PIXELS[: 2 * PATCH + 1], None).grid == (3, SIDE)


@pytest.mark.parametrize(("size", "grid"), [((375, 500), (16, 21)), ((1, 1), (18, 18)), ((1, 9000), (2, 168))])
def test_the_grid_follows_the_proportions(size, grid):
    assert grid_shape(*size, 336) == grid


def test_a_zero_vector_stays_finite():
    np.testing.assert_allclose(unit_rows(np.array([[0, 0], [3, 4]], np.float16)), [[0, 0], [0.6, 0.8]], rtol=1e-6)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "safetensors only"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"half a download"), "damaged"),
        (lambda folder: (folder / "config.json").write_text("{"), "not a JSON object"),
        (lambda folder: (folder / "config.json").write_text(json.dumps({"model_type": "bert"})), "not supported"),
    ],
)
def test_an_unusable_backbone_is_refused_with_the_cause(tmp_path, spoil, message):
    spoil(write_tiny_vit(tmp_path))
    with pytest.raises(ObjdiscoError, match=message):
        features(tmp_path)
