"""Registers this folder's components."""

from objdisco import TopicModel, hookimpl
from objdisco_plugins.models.ctm import Ctm
from objdisco_plugins.models.lda import Lda
from objdisco_plugins.models.plsa import Plsa


@hookimpl
def objdisco_models() -> list[type[TopicModel]]:
    return [Plsa, Lda, Ctm]
