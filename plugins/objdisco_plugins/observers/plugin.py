"""Registers this folder's components."""

from objdisco import Observer, hookimpl
from objdisco_plugins.observers.progress import ProgressBars
from objdisco_plugins.observers.report.observer import Report
from objdisco_plugins.observers.summary import Summary
from objdisco_plugins.observers.tracking import Tracking


@hookimpl
def objdisco_observers() -> list[type[Observer]]:
    return [ProgressBars, Tracking, Summary, Report]
