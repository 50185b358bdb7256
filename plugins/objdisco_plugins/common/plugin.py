"""Registers this folder's components."""

from objdisco import Labeller, Quantizer, hookimpl
from objdisco_plugins.common.kmeans import KMeans
from objdisco_plugins.common.overlap import OverlapLabeller


@hookimpl
def objdisco_labellers() -> list[type[Labeller]]:
    return [OverlapLabeller]


@hookimpl
def objdisco_quantizers() -> list[type[Quantizer]]:
    return [KMeans]
