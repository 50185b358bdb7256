"""Every built-in component passes the checks that plugin authors get."""

import pytest

from known_runs import save
from label_files import FORMATS, write_labels
from objdisco import preset
from objdisco.registry import KINDS, Registry
from objdisco.testing import check_component
from objdisco_plugins.common.kmeans import KMeans
from objdisco_plugins.deep.descriptor import Vit
from objdisco_plugins.deep.vit_cuts import VitCuts
from objdisco_plugins.layout.lla import Lla
from objdisco_plugins.layout.points import Canny
from objdisco_plugins.models.plsa import Plsa
from tiny_vit import write_tiny_vit
from toy_scenes import small_soup

REGISTRY = Registry()
READERS = {
    "folder": "caltech_faces",
    "caltech_faces": "caltech_faces",
    "voc": "voc2006_sample",
    "msrc": "msrc2",
    "coco": "coco_sample",
    "yolo": "yolo_sample",
}


def bundle_of(kind, name):
    cls, hook = REGISTRY.get(kind, name), KINDS[kind][0]
    (module,) = (plugin.module for plugin in REGISTRY.plugins if cls in getattr(plugin.module, hook, list)())
    return module.__name__.split(".")[-2]


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in KINDS for name in REGISTRY.names(kind)])
def test_contract(kind, name, tmp_path, request):
    cls, bundle = REGISTRY.get(kind, name), bundle_of(kind, name)
    if kind == "data" and name in FORMATS and name not in READERS:
        check_component(cls(root=write_labels(save(tmp_path / "a.png").parent, name, "a.png")))
    elif kind == "data":
        root = {"root": request.getfixturevalue("real_data") / READERS[name]} if name in READERS else {}
        check_component(cls(**root or {"n_images": 6, "folder": tmp_path}))
    elif bundle == "soup" or name in ("overlap", "taught"):
        parts = small_soup(supervised=name in ("overlap", "taught")).stages
        check_component(
            cls(**{"long_side": 48} if hasattr(cls, "long_side") else {}),
            "soup",
            **{key: part for key, part in parts.items() if key != kind},
        )
    elif bundle == "objects":
        if kind != "localizer":
            pytest.skip("the localizer's check runs all the stages, and a check with the real networks takes a minute")
        check_component(cls(), "objects", supervised=True)
    elif bundle == "deep" and kind != "evaluator":
        write_tiny_vit(tmp_path)
        tiny = {key: str(tmp_path) for key in ("backbone", "figure_backbone")} | {"n_patches": 48}
        parts = preset("deep", detector=VitCuts(**tiny), descriptor=Vit(str(tmp_path), 48)).stages
        component = cls(**{key: value for key, value in tiny.items() if hasattr(cls, key)})
        check_component(component, "deep", **{key: part for key, part in parts.items() if key != kind})
    else:
        model = Lla() if name == "lla_decision" else Plsa()
        parts = {"detector": Canny(n_points=100), "quantizer": KMeans(n_words=30), "model": model}
        check_component(cls(), **{key: part for key, part in parts.items() if key != kind})
