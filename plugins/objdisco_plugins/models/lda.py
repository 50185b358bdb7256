"""Latent Dirichlet allocation (Blei, Ng and Jordan)."""

from dataclasses import dataclass

import numpy as np

from objdisco import Array, fitted
from objdisco_plugins.models.variational import VariationalModel


@dataclass
class Lda(VariationalModel):
    """Latent Dirichlet allocation, with a learned, asymmetric Dirichlet prior."""

    name = "lda"

    alpha_: Array = fitted()

    def _start_prior(self, n_topics: int) -> None:
        self.alpha_ = np.full(n_topics, 0.5)

    def _improve_prior(self, topic_counts: Array, n_steps: int) -> None:
        """Minka's fixed point for the Dirichlet-multinomial likelihood."""
        from scipy.special import digamma

        totals = topic_counts.sum(axis=1)
        for _ in range(n_steps):
            alpha = self.alpha_
            gains = (digamma(topic_counts + alpha) - digamma(alpha)).sum(axis=0)
            total_gain = (digamma(totals + alpha.sum()) - digamma(alpha.sum())).sum()
            self.alpha_ = (alpha * gains / total_gain).clip(1e-4, 1e4)

    def _log_proportions(self, topic_counts: Array) -> Array:
        from scipy.special import digamma

        return np.asarray(digamma(topic_counts + self.alpha_))
