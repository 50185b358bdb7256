"""Each graph against transformers, with weights that are downloaded by name."""

import numpy as np
import pytest
from skimage import data

from objdisco import resize_smooth
from objdisco_plugins.deep.features import unit_rows
from objdisco_plugins.networks.checkpoint import PINS, find_checkpoint
from objdisco_plugins.networks.sam import Sam
from objdisco_plugins.networks.vit import Vit

torch = pytest.importorskip("torch")
reference = pytest.importorskip("reference_networks")

PHOTO = data.astronaut()
SAM, SIZE = "facebook/sam2.1-hiera-tiny", 512
POINTS = np.array([[0.44, 0.22], [0.35, 0.6], [0.75, 0.85], [0.82, 0.3], [0.08, 0.3]])  # more than one batch
BOXES = np.array([[0.29, 0.03, 0.6, 0.37], [0.54, 0.66, 0.99, 1.0]])


@pytest.mark.parametrize(
    ("name", "patch_size", "n_before"),
    [
        ("facebook/dinov2-with-registers-small", 14, 5),
        ("facebook/dinov2-small", 14, 1),
        ("timm/vit_small_patch16_224.dino", 16, 1),
    ],
)
def test_a_vit_gives_what_transformers_gives(name, patch_size, n_before):
    checkpoint = find_checkpoint(name)
    assert checkpoint.revision == PINS[name].revision
    exact, model = Vit(checkpoint, "links", "float32"), reference.vit(checkpoint, attn_implementation="eager")
    for rows, columns in (3, 40), (12, 17):  # the positions grow along one side, and shrink along the other
        pixels = resize_smooth(PHOTO, (rows * patch_size, columns * patch_size))
        found, expected = exact(pixels), model(reference.as_batch(pixels), output_attentions=True)
        tokens = expected.last_hidden_state[0, n_before:].numpy().reshape(rows, columns, -1)
        np.testing.assert_allclose(found["tokens"], tokens, atol=5e-3)

        by_block = torch.cat(expected.attentions[-2:])[..., n_before:].double().numpy()
        shares = by_block / by_block.sum(axis=-1, keepdims=True)
        attention, links = by_block[-1, :, 0].mean(axis=0), shares[:, :, n_before:].mean(axis=(0, 1))
        np.testing.assert_allclose(found["attention"].ravel(), attention / attention.mean(), rtol=0.01, atol=1e-3)
        np.testing.assert_allclose(found["links"], links / links.mean(), rtol=0.01, atol=1e-3)

    quick = Vit(checkpoint, "tokens", "int8")(pixels)
    for part in "tokens", "keys":
        assert (unit_rows(quick[part]) * unit_rows(found[part])).sum(axis=-1).mean() > 0.98


@pytest.fixture(scope="module")
def sam_reference():
    """The image's embeddings, and for the points and then the boxes, the logits and qualities of the masks."""
    model = reference.sam(find_checkpoint(SAM), SIZE)
    embeddings = model.get_image_embeddings(reference.as_batch(PHOTO))
    points, boxes = (torch.tensor(prompts * SIZE - 0.5).float()[None] for prompts in (POINTS, BOXES))
    model.mask_decoder.dynamic_multimask_via_stability = False  # it would swap a box's mask for another
    answers = (
        model(image_embeddings=embeddings, input_points=points[:, :, None]),
        model(image_embeddings=embeddings, input_boxes=boxes, multimask_output=False),
    )
    return embeddings, [(answer.pred_masks[0].numpy(), answer.iou_scores[0].numpy()) for answer in answers]


def sam_answers(precision):
    sam = Sam(find_checkpoint(SAM), SIZE, precision)
    embedding, everywhere, found = sam.encode(PHOTO), np.ones((sam.side, sam.side), bool), []
    for answers, masks in (sam.at_points(embedding, POINTS), [1, 2, 3]), (sam.in_boxes(embedding, BOXES), [0]):
        pairs = [(sam.sharpen(embedding, item, np.array(masks), everywhere), item.quality[masks]) for item in answers]
        found.append(tuple(map(np.stack, zip(*pairs, strict=True))))
    return embedding, found


def test_sam_gives_what_transformers_gives(sam_reference):
    embedding, found = sam_answers("float32")
    coarse = sam_reference[0][-1][0].flatten(1).T.numpy()
    offsets = embedding.coarse.reshape(coarse.shape) - coarse
    assert np.ptp(offsets, axis=0).max() < 1e-3  # the graph may add the decoder's constant "no mask" embedding early
    for (logits, quality), (true_logits, true_quality) in zip(found, sam_reference[1], strict=True):
        np.testing.assert_allclose(logits, true_logits, atol=0.02)
        np.testing.assert_allclose(quality, true_quality, atol=1e-3)


def test_sam_in_int8_gives_nearly_the_same_masks(sam_reference):
    for (logits, quality), (true_logits, true_quality) in zip(sam_answers("int8")[1], sam_reference[1], strict=True):
        masks, true = logits > 0, true_logits > 0
        assert ((masks & true).sum(axis=(2, 3)) / (masks | true).sum(axis=(2, 3))).mean() > 0.9
        assert np.abs(quality - true_quality).mean() < 0.03
