import json

import cv2
import numpy as np
import yaml
from PIL import Image

from known_runs import RED, known_run, save
from objdisco import RunFolder, export_run
from objdisco_plugins.exporters.holding_out import Burst, held_out


def shots(root, n_bursts, length=3):
    for burst in range(n_bursts):
        field = np.random.default_rng(burst).integers(60, 220, (8, 10, 3), np.uint8)
        field = cv2.resize(field, (170, 120))
        for shot in range(length):
            image = Image.fromarray(field[:, shot : shot + 160])
            image.paste(RED, (10 + 20 * burst, 20, 30 + 20 * burst, 50))
            save(root / f"{shot}_of_{burst}.png", image)
    return root


def test_a_burst_stays_on_one_side(tmp_path):
    export = export_run(RunFolder.open(known_run(shots(tmp_path / "in", 5), tmp_path / "run")), "yolo")
    train, val = ([path.stem[-1] for path in export.path.glob(f"images/{split}/*")] for split in ("train", "val"))
    assert (len(train), len(val)) == (12, 3)
    assert set(train).isdisjoint(val)


def test_val_names_the_training_images_only_with_a_warning(tmp_path):
    export = export_run(RunFolder.open(known_run(shots(tmp_path / "in", 1, 1), tmp_path / "run")), "yolo")
    text = (export.path / "data.yaml").read_text()
    assert yaml.safe_load(text)["val"] == "images/train"
    assert "val names the training images" in export.notes[0]
    assert export.notes[0] in text
    assert json.loads((export.path / "export.json").read_text())["notes"] == list(export.notes)


def test_each_class_is_held_out_and_checked_images_go_first():
    bursts = [Burst(1, index in (7, 8, 13), {index // 10}) for index in range(15)]
    assert held_out(bursts, 0.2) == {7, 8, 13}


def test_a_class_keeps_a_burst_to_train_on():
    bursts = [Burst(1, 1, {0, 1}), Burst(1, 0, {0}), Burst(1, 0, {0})]
    assert held_out(bursts, 1.0) == {1, 2}


def test_two_bursts_are_enough_and_val_holds_objects():
    assert held_out([Burst(9, 0, {0}), Burst(8, 0, {0})], 0.1) == {1}
    assert held_out([Burst(1, 0, {0}), Burst(1, 0, {0}), *(Burst(1, 1) for _ in range(5))], 0.2) == {0, 2}
    assert held_out([Burst(9, 0, {0})], 0.5) == set()
