"""The entry point: picks the command, and turns expected errors into one short message."""

import importlib
import sys
from collections.abc import Callable, Sequence

from objdisco.base.commands import Command
from objdisco.cli.failure import explained
from objdisco.registry import Registry

_HELP = """\
objdisco finds the kinds of object that recur in a set of images, and where they are.

Usage:
  objdisco                                      run the demo
  objdisco FOLDER [key=value ...]               discover objects in a folder of images
  objdisco [key=value ...]                      run any configuration
  objdisco -m model=plsa,lla seed=0,1           sweep, and rank the results
{commands}

Common keys:
  pipeline=NAME               objects: many objects of any kind in each image (the default for your images)
                              deep: the main object of each photo; soup: textures; layout: one rigid kind
  data=NAME data.root=PATH    folder, coco, yolo, voc, labelme, msrc, caltech_faces or demo
  model=NAME                  likewise detector, descriptor, quantizer and localizer
  model.n_topics=N            the number of topics
  supervised=true             learn the labelled classes instead of discovering topics
  out=PATH                    this run's folder (default: a new one in runs/)
  seed=0  n_jobs=N            the random seed; the cores to use (default: all)
  device=cpu  precision=NAME  where and how networks run; weights_dir=PATH holds their weights
  plugins=[my_model.py]       load a local plugin file

Add --cfg job --resolve to print every key with its value, or --hydra-help for Hydra's own flags.
"""


def _late(module: str, function: str) -> Callable[[Sequence[str]], int]:
    """A function that is imported when it is called, so that no command pays for another's libraries."""
    return lambda arguments: int(getattr(importlib.import_module(f"objdisco.cli.{module}"), function)(arguments))


_BUILT_IN = (
    Command(
        "predict",
        "MODEL FOLDER [key=value ...]",
        "apply a run's model/ folder to new images",
        _late("discover", "predict"),
    ),
    Command("export", "RUN [key=value ...]", "write a run's objects for another tool", _late("export", "export")),
    Command(
        "evaluate",
        "FILE [key=value ...]",
        "score any tool's COCO predictions against labels",
        _late("evaluate", "evaluate"),
    ),
    Command("plugins", "[KIND]", "list components and their parameters", _late("list_plugins", "list_plugins")),
    Command("ui", "[port=5000]", "compare runs in MLflow's UI", _late("ui", "ui")),
    Command("cache", "[clear]", "show or empty the cache", _late("cache_command", "cache")),
)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _run(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        print("Interrupted. Finished work is cached, and the same command picks it up.", file=sys.stderr)
        return 130
    except Exception as error:
        if (message := explained(error)) is None:
            raise
        print(f"Error: {message}", file=sys.stderr)
        return 1


def _run(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments) or arguments == ["help"]:
        lines = (f"  {f'objdisco {item.name} {item.usage}':<45} {item.summary}" for item in _commands().values())
        print(_HELP.format(commands="\n".join(lines)), end="")
        return 0
    if arguments == ["--version"]:
        from importlib.metadata import version

        print(f"objdisco {version('objdisco')}")
        return 0
    if arguments and (command := _commands().get(arguments[0])):
        return command.run(arguments[1:])
    return _late("discover", "discover")(arguments)


def _commands() -> dict[str, Command]:
    """By name. A plugin cannot replace a built-in command."""
    added = [command for command, _ in Registry().commands.values()]
    return {command.name: command for command in (*added, *_BUILT_IN)}
