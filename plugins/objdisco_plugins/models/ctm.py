"""The correlated topic model (Blei and Lafferty)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from objdisco import Array, Figure, PositiveFloat, Result, fitted, kernel, subplots
from objdisco_plugins.common.topic_titles import topic_titles
from objdisco_plugins.models.variational import VariationalModel

_START_VARIANCE = 2.0
_MAX_SWEEPS = 50


@dataclass
class Ctm(VariationalModel):
    """The correlated topic model: topic proportions are the softmax of a learned Gaussian.

    The K logits are centred to sum to zero. That is the usual model of K - 1 logits, with no topic singled out.
    `shrinkage` is the weight, in images, with which the covariance is drawn towards no correlation.
    """

    name = "ctm"

    shrinkage: PositiveFloat = 10.0

    mean_: Array = fitted()  # (K,)
    covariance_: Array = fitted()  # (K, K), of rank K - 1
    precision_: Array = fitted()  # its pseudo-inverse

    def figures(self, examples: Sequence[Result]) -> Iterable[Figure]:
        if not examples or len(self.mean_) < 3:
            return
        from scipy.cluster.hierarchy import leaves_list, linkage

        spread = np.sqrt(self.covariance_.diagonal())
        correlation = self.covariance_ / np.outer(spread, spread)
        order = leaves_list(linkage(correlation, "average"))
        names = np.take(topic_titles(examples[0].analysis.topic_set), order)
        shown = (correlation - np.eye(len(order)))[np.ix_(order, order)]
        side, limit = min(3 + 0.17 * len(order), 16), max(float(np.abs(shown).max()), 0.1)
        canvas, ((axes,),) = subplots(1, 1, (side + 1, side))
        shading = axes.imshow(shown, vmin=-limit, vmax=limit, cmap="RdBu_r")
        canvas.colorbar(shading, label="correlation of the topics' logits")
        axes.set_xticks(range(len(order)), names, rotation=90, size=8, parse_math=False)
        axes.set_yticks(range(len(order)), names, size=8, parse_math=False)
        yield Figure("topic_correlations", canvas, shows_images=False)

    def _start_prior(self, n_topics: int) -> None:
        self.mean_ = np.zeros(n_topics)
        self._set_covariance(_START_VARIANCE * np.eye(n_topics))

    def _improve_prior(self, topic_counts: Array, n_steps: int) -> None:
        """EM for the logistic-normal-multinomial likelihood."""
        for _ in range(n_steps):
            means, variances = _posterior(topic_counts.astype(np.float64), self.mean_, self.precision_)
            means -= means.mean(axis=1, keepdims=True)
            self.mean_ = means.mean(axis=0)
            scatter = (means - self.mean_).T @ (means - self.mean_) + np.diag(variances.sum(axis=0))
            scatter += self.shrinkage * _START_VARIANCE * np.eye(len(scatter))
            self._set_covariance(scatter / (len(means) + self.shrinkage))

    def _log_proportions(self, topic_counts: Array) -> Array:
        return _posterior(topic_counts.astype(np.float64), self.mean_, self.precision_)[0]

    def _set_covariance(self, covariance: Array) -> None:
        average = np.full_like(covariance, 1 / len(covariance))
        centring = np.eye(len(covariance)) - average
        self.covariance_ = centring @ covariance @ centring
        self.precision_ = np.linalg.inv(self.covariance_ + average) - average


@kernel
def _posterior(topic_counts: Array, mean: Array, precision: Array) -> tuple[Array, Array]:
    """The means and variances, each (images, K), of the mean-field Gaussian over each image's logits.

    The prior leaves a common shift of the logits free, so the multinomial is the same as K Poisson counts of
    rate exp(mean + variance / 2). Newton steps on one log rate at a time then need no matrix inverse.
    """
    n_images, n_topics = topic_counts.shape
    means, variances = np.empty((n_images, n_topics)), np.empty((n_images, n_topics))
    log_rates, offsets = np.empty(n_topics), np.empty(n_topics)
    for image in range(n_images):
        counts = topic_counts[image]
        floor = min(0.3, counts.sum() / n_topics) + 1e-9
        for k in range(n_topics):
            log_rates[k] = np.log(counts[k] + floor)
            variances[image, k] = 1 / (counts[k] + floor + precision[k, k])
            offsets[k] = log_rates[k] - variances[image, k] / 2 - mean[k]
        for _ in range(_MAX_SWEEPS):
            largest = 0.0
            for k in range(n_topics):
                pull = 0.0
                for other in range(n_topics):
                    pull += precision[k, other] * offsets[other]
                variance = variances[image, k]
                rate = max(1 / variance - precision[k, k], 0.0)
                step = (counts[k] - rate - pull) / (rate + precision[k, k] * (1 + rate * variance**2 / 2))
                step = min(max(step, -2.0), 2.0)
                log_rates[k] += step
                variances[image, k] = 1 / (np.exp(log_rates[k]) + precision[k, k])
                offsets[k] = log_rates[k] - variances[image, k] / 2 - mean[k]
                largest = max(largest, abs(step))
            if largest < 0.02:
                break
        for k in range(n_topics):
            means[image, k] = offsets[k] + mean[k]
    return means, variances
