"""Small images, and runs on them whose results are known in advance."""

from pathlib import Path

import numpy as np
from PIL import Image

from objdisco.cli.main import main

PLUGIN = f"plugins=['{Path(__file__).with_name('colour_plugin.py').as_posix()}']"
KNOWN = (PLUGIN, "pipeline=layout", "model=four_topics", "localizer=patches", "quantizer.n_words=4")
FAST = ("n_jobs=1", "figures=false", "observers=[]")
RED, GREEN, BLUE, YELLOW = (225, 0, 0), (0, 200, 0), (0, 0, 75), (250, 150, 0)
"""They score 0.9, 0.8, 0.3, and 1.0 as red with 0.6 as green."""


def scene(*patches, size=(80, 60), seed=0):
    """Grey blocks, under (colour, (x0, y0, x1, y1)) patches."""
    blocks = np.random.default_rng(seed).integers(90, 170, (6, 8), dtype=np.uint8)
    image = Image.fromarray(blocks).resize(size, Image.Resampling.NEAREST).convert("RGB")
    for colour, box in patches:
        image.paste(colour, box)
    return image


def save(path, image=None, orientation=None, **options):
    """With an `orientation`, it is stored as a camera would: turned, and with EXIF data that includes a secret."""
    image = image or scene()
    if orientation:
        undo = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}.get(orientation)  # values of Image.Transpose
        image = image if undo is None else image.transpose(undo)
        options["exif"] = Image.Exif()
        options["exif"].update({0x0112: orientation, 0x010F: "SECRET-CAMERA"})
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def farm(root):
    """Seven usable images with six objects, and one broken file."""
    save(root / "a.png", scene((RED, (10, 20, 40, 50)), (GREEN, (50, 5, 70, 25))))
    save(root / "a.bmp", scene((BLUE, (5, 5, 25, 15)), seed=1))
    save(root / "sub/a.png", scene((YELLOW, (20, 10, 60, 30)), seed=2))
    save(root / "turned.png", scene((RED, (0, 0, 20, 10)), seed=3), orientation=6)
    save(root / "sub_a.jpg", scene(seed=4), orientation=1)
    save(root / "=1+1.png", scene(seed=5))
    save(root / "café & co.jpg", scene(seed=6))
    write(root / "broken.jpg", b"")
    return root


def command(*arguments):
    """The exit status of the command, run in this process to save its start."""
    return main([str(argument) for argument in arguments])


def known_run(images, out, *overrides):
    runs_dir = f"runs_dir={out.parent / 'runs'}"
    assert command(images, *KNOWN, *FAST, runs_dir, f"out={out}", *overrides) == 0
    return out


def boxes_of(dataset):
    """Each test image's (class, box) pairs, or None if they are unknown."""
    return {
        sample.file_name: None
        if sample.truth.objects is None
        else [(item.name, tuple(round(corner, 2) for corner in item.box)) for item in sample.truth.objects]
        for sample in dataset.test
    }
