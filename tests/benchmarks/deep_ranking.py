"""Fits the weights that rank `deep`'s candidates: `python tests/benchmarks/deep_ranking.py DATA WORK`.

It rewrites ranking_weights.py. DATA holds `voc2007`, of which it reads the `train` images that are not in the
`corloc` list. WORK keeps the cache. The pipeline that gives the candidates is fitted without labels.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from objdisco import box_iou, non_maximum_suppression, preset
from objdisco_plugins.datasets.voc import Voc
from objdisco_plugins.deep import ranking_weights
from objdisco_plugins.deep.box_teaching import patch_topics
from objdisco_plugins.deep.proposals import find_candidates

PENALTY = 0.3


def training_samples(data):
    train, corloc = (Voc(root=data / "voc2007", train=name, test=name).load().test for name in ("train", "corloc"))
    held_out = {sample.file_name for sample in corloc}
    return [sample for sample in train if sample.file_name not in held_out]


def judged_candidates(samples, work):
    """For each image: its candidates, and the overlap of each with the nearest true box."""
    pipeline = preset("deep", cache_dir=work, n_jobs=1).fit([sample.source for sample in samples])
    for result in pipeline.predict_each(samples):
        analysis, size = result.analysis, (result.prediction.width, result.prediction.height) * 2
        features = pipeline.localizer.patch_features(analysis.image)
        things = patch_topics(analysis, analysis.topics.regions, features.grid)[:, analysis.topic_set.things]
        if (candidates := find_candidates(analysis.regions, features, things.sum(axis=1))) is not None:
            yield candidates, box_iou(candidates.boxes * size, result.truth.boxes).max(axis=1)


def fit_ranking(judged):
    """First the direction that puts a right box at the top of each image, and then the scale that calibrates it."""
    names = list(judged[0][0].cues)
    tables = [np.column_stack(list(candidates.cues.values())).astype(float) for candidates, _ in judged]
    targets = [overlaps**4 * (overlaps >= 0.5) for _, overlaps in judged]

    def loss(weights):
        value, gradient = PENALTY * weights @ weights, 2 * PENALTY * weights
        for table, target in zip(tables, targets, strict=True):
            if target.any():
                chances = softmax(table @ weights)
                value -= np.log(gain := chances @ target)
                gradient -= (chances * target / gain - chances) @ table
        return value, gradient

    direction = minimize(loss, np.ones(len(names)), jac=True).x
    logits, are_right = [], []
    for table, (candidates, overlaps) in zip(tables, judged, strict=True):
        kept = non_maximum_suppression(table @ direction, candidates.clashes)
        logits.append(table[kept] @ direction)
        are_right.append(overlaps[kept] >= 0.5)
    scaling = LogisticRegression(C=100).fit(np.concatenate(logits)[:, None], np.concatenate(are_right))
    weights = [*(scaling.coef_[0] * direction), scaling.intercept_[0]]
    return {name: round(float(weight), 2) for name, weight in zip([*names, "bias"], weights, strict=True)}


if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:3])
    ranking = fit_ranking(list(judged_candidates(training_samples(data), work)))
    entries = "".join(f'    "{name}": {weight},\n' for name, weight in ranking.items())
    Path(ranking_weights.__file__).write_text(
        '"""Written by tests/benchmarks/deep_ranking.py, from the boxes of VOC 2007 training images."""\n\n'
        f"RANKING = {{\n{entries}}}\n"
        '"""Logistic-regression weights that turn a candidate\'s cues into its score."""\n'
    )
    print(ranking)
