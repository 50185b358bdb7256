from dataclasses import dataclass

import numpy as np
import pytest

import objdisco
from objdisco.testing import check_component
from quick_plugin import Redness, Steps, Threshold, Tiles

PARTS = {"detector": Tiles(), "descriptor": Redness(), "quantizer": Steps(), "model": Threshold()}


@dataclass
class Unseeded(Threshold):
    name = "unseeded"

    def infer(self, document):
        return objdisco.Topics(np.random.default_rng().dirichlet([1, 1], len(document)))


@dataclass
class Forgetful(Threshold):
    name = "forgetful"

    def fit(self, corpus, context):
        self.learned = 3

    def infer(self, document):
        return objdisco.Topics(np.eye(2)[(document.words < self.learned).astype(int)])


class Flat(Redness):
    name = "flat"

    def describe(self, image, regions):
        return super().describe(image, regions)[:, 0]


class NeverEmpty(Redness):
    name = "never_empty"

    def describe(self, image, regions):
        return super().describe(image, regions) if len(regions) else np.zeros((1, 1))


class Nested(objdisco.Evaluator):
    name = "nested"

    def start(self, dataset, pipeline):
        return None

    def update(self, result):
        pass

    def finish(self):
        return {"scores": {"a": 1}}


@pytest.mark.parametrize(
    ("component", "expected"),
    [
        (Unseeded(), "other results in a second fit"),
        (Forgetful(), "End the names of fitted attributes with _"),
        (Flat(), "descriptor 'flat' .* must return"),
        (NeverEmpty(), "descriptor 'never_empty' .* must return"),
        (Nested(), "flat mapping"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_broken_contract_is_caught(component, expected):
    with pytest.raises(objdisco.ObjdiscoError, match=expected):
        check_component(component, **PARTS)
