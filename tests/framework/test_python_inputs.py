import numpy as np
import pytest
from PIL import Image

from known_runs import RED, save, scene, write
from objdisco import ObjdiscoError, load_image, preset
from objdisco.images.listing import as_samples
from teachable_plugin import teachable


def test_a_pillow_image_gives_the_pixels_of_its_file(tmp_path):
    path = save(tmp_path / "a.png", scene((RED, (0, 0, 9, 9))).quantize(), orientation=6)
    with Image.open(path) as image:
        for given in (image, [image]):
            (sample,) = as_samples(given)
            np.testing.assert_array_equal(sample.source, load_image(path).pixels)


def test_a_name_in_place_of_a_component_is_a_clear_error():
    with pytest.raises(ObjdiscoError, match="model must be an instance of a model's class, not 'plsa'"):
        preset("layout", model="plsa")


def test_a_folder_s_files_that_are_left_out_are_mentioned(tmp_path):
    save(tmp_path / "a.png", scene((RED, (0, 0, 9, 9))))
    write(tmp_path / "b.NEF", b"raw")
    with pytest.warns(UserWarning, match="Camera RAW files.*b.NEF") as caught:
        teachable().fit(tmp_path)
    assert caught[0].filename == __file__
