"""A logistic model of whether a candidate's box is right, from its response, shape and surroundings."""

import itertools

import numpy as np

from objdisco import Array
from objdisco_plugins.soup.box_sums import box_means
from objdisco_plugins.soup.candidates import Candidate

N_FEATURES = 14
_N_PER_TOPIC = 3  # the first features, whose weights differ between topics
_MIN_EXAMPLES = 20


def candidate_features(candidates: list[Candidate], responses: dict[int, Array]) -> Array:
    """(n, N_FEATURES) for candidates that are grouped by topic."""
    rows = [np.zeros((0, N_FEATURES))]
    all_objects = sum(responses.values())
    for topic, members in itertools.groupby(candidates, lambda candidate: candidate.topic):
        table = np.array([(*item.box, item.share, item.response, item.level) for item in members])
        boxes, (left, top, right, bottom, share, mean, level) = table[:, :4], table.T
        response, width, height = responses[topic], right - left, bottom - top
        widened = boxes + np.stack([-width, -height, width, height], axis=1) / 4
        means, areas = box_means(np.dstack([response, all_objects]), np.stack([boxes, widened]))
        (inside, near), (objects_inside, _), areas = means[..., 0], means[..., 1], areas[..., 0]
        ring = (near * areas[1] - inside * areas[0]) / np.maximum(areas[1] - areas[0], 1)
        aspect = width * response.shape[1] / (height * response.shape[0])
        columns = [
            *np.log([mean, share, aspect]),
            mean,
            level,
            np.full(len(table), np.log(response.max())),
            share / (width * height),
            ring / mean,
            inside * areas[0] / response.sum(),
            inside / objects_inside,
            objects_inside,
            np.abs(left + right - 1),
            top + bottom - 1,
            (boxes == (0, 0, 1, 1)).sum(axis=1),
        ]
        rows.append(np.stack(columns, axis=1))
    return np.concatenate(rows)


def fit_confidence(features: Array, topics: Array, correct: Array, n_topics: int) -> dict[str, Array]:
    """The model's arrays, or none if there are too few right or wrong candidates to learn from."""
    if min(correct.sum(), (~correct).sum()) < _MIN_EXAMPLES:
        return {}
    from sklearn.linear_model import LogisticRegression

    model = {"mean": features.mean(axis=0), "spread": features.std(axis=0) + 1e-3}
    regression = LogisticRegression(C=0.1, solver="newton-cholesky")
    regression.fit(_expanded(model, features, topics, n_topics), correct)
    return model | {"weights": regression.coef_[0], "bias": regression.intercept_}


def learned_confidence(model: dict[str, Array], features: Array, topics: Array, n_topics: int) -> Array:
    """(n,) probabilities that the candidates are right."""
    logits = _expanded(model, features, topics, n_topics) @ model["weights"] + model["bias"]
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def _expanded(model: dict[str, Array], features: Array, topics: Array, n_topics: int) -> Array:
    # The clip stops the squares from extrapolating to candidates unlike any in training.
    standard = ((features - model["mean"]) / model["spread"]).clip(-4, 4)
    own = np.eye(n_topics)[topics]
    per_topic = [own * standard[:, [column]] for column in range(_N_PER_TOPIC)]
    return np.hstack([standard, standard**2 / 2, own, *per_topic])
