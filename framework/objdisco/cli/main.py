"""The entry point: picks the command, and turns expected errors into one short message."""

import importlib
import sys
from collections.abc import Sequence

from objdisco.cli.failure import explained

HELP = """\
objdisco finds the kinds of object that recur in a set of images, and where they are.

Usage:
  objdisco                                      run the demo
  objdisco FOLDER [key=value ...]               discover objects in a folder of images
  objdisco [key=value ...]                      run any configuration
  objdisco -m model=plsa,lla seed=0,1           sweep, and rank the results
  objdisco predict MODEL FOLDER [key=value ...] apply a run's model/ folder to new images
  objdisco export RUN [key=value ...]           write a run's objects as COCO, YOLO, VOC, CSV or crops
  objdisco plugins [KIND]                       list components and their parameters
  objdisco ui [port=5000]                       compare runs in MLflow's UI
  objdisco cache [clear]                        show or empty the cache

Common keys:
  pipeline=layout|soup|deep   layout (default): one kind of rigid object, such as faces
                              soup: segments and textures; deep: ordinary photos (needs the extra "deep")
  data=NAME data.root=PATH    demo, folder, caltech_faces, voc, msrc, coco or yolo
  model=NAME                  likewise detector, descriptor, quantizer and localizer
  model.n_topics=N            the number of topics
  supervised=true             learn the labelled classes instead of discovering topics
  out=PATH                    this run's folder (default: a new one in runs/)
  seed=0  n_jobs=N            the random seed; the cores to use (default: all)
  plugins=[my_model.py]       load a local plugin file

Add --cfg job --resolve to print every key with its value, or --hydra-help for Hydra's own flags.
"""

_COMMANDS = {
    "predict": "discover:predict",
    "export": "export:export",
    "plugins": "list_plugins:list_plugins",
    "ui": "ui:ui",
    "cache": "cache_command:cache",
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if {"-h", "--help"} & set(arguments) or arguments == ["help"]:
        print(HELP, end="")
        return 0
    if arguments == ["--version"]:
        from importlib.metadata import version

        print(f"objdisco {version('objdisco')}")
        return 0
    target = _COMMANDS[arguments.pop(0)] if arguments and arguments[0] in _COMMANDS else "discover:discover"
    module, _, function = target.partition(":")
    try:
        return int(getattr(importlib.import_module(f"objdisco.cli.{module}"), function)(arguments))
    except KeyboardInterrupt:
        print("Interrupted. Finished work is cached, and the same command picks it up.", file=sys.stderr)
        return 130
    except Exception as error:
        if (message := explained(error)) is None:
            raise
        print(f"Error: {message}", file=sys.stderr)
        return 1
