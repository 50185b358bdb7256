import io

import numpy as np
from PIL import Image

import objdisco
from colour_plugin import FourTopics, Patches
from known_runs import BLUE, RED, scene


def test_a_result_draws_itself():
    images = [np.asarray(scene((RED, (10, 20, 40, 50)), (BLUE, (50, 5, 75, 35)))), np.asarray(scene(seed=1))]
    found, empty = objdisco.preset(model=FourTopics(), localizer=Patches(), n_jobs=1).fit(images).predict(images)
    picture = Image.open(io.BytesIO(found._repr_png_()))
    colour = objdisco.topic_colours(1)[0]
    assert picture.size == (640, 480)
    assert picture.getpixel((80, 300)) == tuple(colour)
    np.testing.assert_allclose(picture.getpixel((200, 300)), 0.6 * np.array(RED) + 0.4 * colour, atol=1)
    assert picture.getpixel((500, 200)) == BLUE
    assert found.draw(min_score=0).getpixel((500, 200)) != BLUE
    np.testing.assert_array_equal(empty.draw(long_side=80), images[1])
