import pytest

from objdisco import preset
from objdisco_plugins.datasets.folder import CaltechFaces
from objdisco_plugins.evaluators.corloc import CorLoc
from objdisco_plugins.evaluators.ranking import Roc
from objdisco_plugins.layout.lla import Lla
from objdisco_plugins.layout.lla_image import LlaImage
from objdisco_plugins.models.plsa import Plsa
from toy_scenes import scores


@pytest.mark.parametrize(("model", "auc", "corloc"), [(Plsa, 0.8, 0), (Lla, 0.93, 0), (LlaImage, 0.98, 0.88)])
def test_faces_are_discovered(real_data, tmp_path_factory, model, auc, corloc):
    faces = CaltechFaces(root=real_data / "caltech_faces").load()
    pipeline = preset(model=model(), n_jobs=1, cache_dir=tmp_path_factory.getbasetemp() / "faces").fit(faces)
    assert scores(Roc(), pipeline, faces)["roc_auc"] >= auc
    assert not corloc or scores(CorLoc(), pipeline, faces)["corloc"] >= corloc
