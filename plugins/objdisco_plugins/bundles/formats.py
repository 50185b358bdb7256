"""Other tools' label formats, in and out, and the report."""

from objdisco import Observer, hookimpl
from objdisco_plugins.observers.report.observer import Report


@hookimpl
def objdisco_observers() -> list[type[Observer]]:
    return [Report]
