import os
import subprocess
import sys

CHECK = """
import numpy as np
from scipy.sparse import csr_array
from objdisco import FitContext
from objdisco_plugins.numerics.lanes import WIDTH
from objdisco_plugins.models.expectation import expected_counts
from objdisco_plugins.numerics.clustering import nearest

assert WIDTH == 8
images, words = (np.random.default_rng(n).random((n, 11), np.float32) for n in (37, 70))
assert (nearest(images, words) == ((images[:, None] - words) ** 2).sum(axis=2).argmin(axis=1)).all()
vectors, centres = (np.random.default_rng(n).integers(256, size=(n, 12)) for n in (37, 70))
distances = ((vectors[:, None] - centres) ** 2).sum(axis=2)
assert (nearest(vectors, centres.astype(np.uint8)) == distances.argmin(axis=1)).all()
per_image, per_word, _ = expected_counts(csr_array(images @ words.T), images, words, FitContext())
assert np.allclose(per_image, images * words.sum(axis=0)) and np.allclose(per_word, words * images.sum(axis=0))
"""


def test_the_kernels_are_right_on_a_processor_with_narrow_vectors():
    subprocess.run([sys.executable, "-c", CHECK], env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)
