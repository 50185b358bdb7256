import numpy as np

from objdisco_plugins.deep.bursts import distinct_frames
from objdisco_plugins.deep.features import PatchFeatures
from objdisco_plugins.deep.scenery import scenery_map, scenery_probabilities, view_of

GRASS, ROCK, DEER, FOX = range(4)
AXES = np.eye(8, dtype=np.float32)


def frame(visitor=None):
    """A rock on grass. It gets the attention unless an animal is there."""
    kinds = np.full((8, 8), GRASS)
    kinds[1:4, 1:4] = ROCK
    if visitor:
        kinds[5:8, 4:7] = visitor
    attention = np.where(kinds == (visitor or ROCK), 6, 0.2)
    return kinds.ravel(), PatchFeatures(AXES[kinds], AXES[kinds], attention, 14)


def test_what_yields_the_attention_to_visitors_is_scenery():
    views = [view_of(frame(visitor)[1]) for visitor in (None, DEER, FOX)]
    subjects = np.stack([view.subject for view in views])
    assert subjects.argmax(axis=1).tolist() == [ROCK, DEER, FOX]
    assert all(view.subject.base is None for view in views)  # a view would hold all of a frame's patches
    kinds, features = frame(DEER)
    scenery = scenery_map(features, subjects, scenery_probabilities(subjects, views))
    assert scenery[kinds == ROCK].min() > 0.9
    assert scenery[kinds == DEER].max() < 0.01


def test_what_always_gets_the_attention_is_not_scenery():
    view = view_of(frame()[1])
    assert scenery_probabilities(view.subject[None], [view] * 5) < 0.01


def test_a_burst_needs_the_same_scene_and_the_same_subject():
    scenes, subjects = AXES[[0, 0, 0, 1, 0, 1]], AXES[[2, 2, 3, 2, 2, 2]]
    assert distinct_frames(scenes, subjects).tolist() == [0, 2, 3]
    assert distinct_frames(scenes, subjects, longest_burst=2).tolist() == [0, 2, 3, 4]
    assert len(distinct_frames(AXES[[0] * 5], AXES[[1] * 5])) == 5
