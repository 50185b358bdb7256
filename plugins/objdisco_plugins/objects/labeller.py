"""The labeller of `objects`."""

from collections.abc import Collection
from dataclasses import dataclass

from objdisco import Analysis, Array, FitContext, ImageStream, Labeller, TopicSet, fitted
from objdisco_plugins.objects.said import Said
from objdisco_plugins.objects.vectors import masks_of


@dataclass
class BestFit(Labeller):
    """Gives each true object's class to the candidates whose boxes fit it best."""

    name = "best_fit"

    classes_: tuple[str, ...] = fitted()
    stuff_: tuple[str, ...] = fitted()

    def needs(self) -> Collection[str]:
        return ("candidates", "appearance")

    def fit(self, images: ImageStream, context: FitContext) -> None:
        self.classes_, self.stuff_ = context.classes, context.stuff

    def label(self, analysis: Analysis) -> Array:
        return Said.about(analysis).examples(masks_of(analysis).boxes)

    def topic_set(self) -> TopicSet:
        """The one further topic is for things of no class."""
        return TopicSet(self.classes_, tuple(name not in self.stuff_ for name in self.classes_), 1)
