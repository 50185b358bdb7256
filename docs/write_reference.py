"""Writes `reference.md` from the signatures and docstrings. Run it after you change one: a test checks the page."""

import ast
import copy
import inspect
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import objdisco
from objdisco import hookspecs, testing

PAGE = Path(__file__).with_name("reference.md")
SECTIONS = {
    "Components": "Component Role PipelineStage Workload Stage",
    "The kinds of component": (
        "DatasetReader Detector Descriptor Labeller Quantizer TopicModel Localizer Evaluator Predictor Exporter "
        "Observer Command"
    ),
    "What a stage is given": "ImageContext FeatureExtractor Analysis ImageStream FitContext Corpus Document",
    "What a stage returns": "Regions Discs Segments Masks TopicSet Topics Instance Localization",
    "Data and labels": "Dataset Sample Truth TrueObject ClassMask rle_of_polygons rle_of_counts",
    "Pipelines and results": "preset Pipeline Result Prediction Detection objects_table topics_table Run MeasuredOn",
}
INTRODUCTION = """\
# Plugin reference

Import everything here from `objdisco`. `Array` is a NumPy array, and an `Rle` is a mask in COCO's run-length encoding.
[Writing plugins](plugins.md) has an example of each main kind. `python docs/write_reference.py` generates this page
from the source.
"""
_SHOWN_DECORATORS = {"abstractmethod": "abstractmethod", "classmethod": "classmethod", "staticmethod": "staticmethod"}
_SHOWN_DECORATORS |= {"property": "property", "cached_property": "property"}


def page() -> str:
    parts = [INTRODUCTION]
    for title, names in SECTIONS.items():
        parts += [f"## {title}\n", *(_entry(getattr(objdisco, name)) for name in names.split())]
    parts += ["## Testing\n", "Import this from `objdisco.testing`.\n", _entry(testing.check_component)]
    hooks = [node for node in ast.parse(inspect.getsource(hookspecs)).body if isinstance(node, ast.FunctionDef)]
    parts += [
        "## Hooks\n",
        f"{inspect.getdoc(hookspecs)}\n",
        _code([line for hook in hooks for line in _function(hook)]),
    ]
    formatter = [sys.executable, "-m", "ruff", "format", f"--stdin-filename={PAGE}"]
    return subprocess.check_output(formatter, input="\n".join(parts), encoding="utf-8")


def _entry(thing: type) -> str:
    (node,) = ast.parse(inspect.getsource(thing)).body
    if isinstance(node, ast.FunctionDef):
        lines = [_signature(node)]
    else:
        assert isinstance(node, ast.ClassDef)
        bases = ", ".join(name for name in map(ast.unparse, node.bases) if name != "ABC")
        header = f"class {node.name}({bases}):" if bases else f"class {node.name}:"
        lines = [header, *textwrap.indent("\n".join(_members(node)), "    ").splitlines()]
    description = ast.get_docstring(node)
    return "\n".join([f"### {node.name}\n", *([f"{description}\n"] if description else []), _code(lines)])


def _members(node: ast.ClassDef) -> Iterator[str]:
    is_shown = False
    for before, member in pairwise([None, *node.body]):
        if isinstance(member, ast.Expr):  # the docstring of the attribute before it
            if is_shown and before is not None:
                yield f'"""{inspect.cleandoc(ast.literal_eval(member.value))}"""'
        elif isinstance(member, ast.FunctionDef) and member.name == "__init__":
            if names := dict.fromkeys(re.findall(r"\bself\.([a-z]\w*)", ast.unparse(member))):
                yield f"# Attributes: {', '.join(names)}"
        elif isinstance(member, ast.FunctionDef):
            yield from () if member.name.startswith("_") else _function(member)
        elif is_shown := not ast.unparse(member).startswith("_"):
            yield ast.unparse(member).partition(" = field(")[0].partition(" = enum.auto")[0]


def _function(node: ast.FunctionDef) -> Iterator[str]:
    yield ""
    yield from (
        f"@{_SHOWN_DECORATORS[name]}" for name in map(ast.unparse, node.decorator_list) if name in _SHOWN_DECORATORS
    )
    description = ast.get_docstring(node)
    yield _signature(node) + ("" if description else " ...")
    if description:
        yield textwrap.indent(f'"""{description}"""', "    ")


def _signature(node: ast.FunctionDef) -> str:
    bare = copy.copy(node)
    bare.decorator_list, bare.body = [], [ast.Pass()]
    return ast.unparse(bare).partition("\n")[0]


def _code(lines: list[str]) -> str:
    return "```py\n" + "\n".join(lines).strip("\n") + "\n```\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
