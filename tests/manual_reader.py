"""Follows a page of the manual as a reader would, in a folder of toy images.

Every command is parsed, composed and checked for real, and exports, evaluations and plugins really run. To be quick
and need no download, each data set is the toy one, and a pipeline of built-in stages is fitted as a toy pipeline.
Sweeps are checked on their first job, servers are not started, and nothing connects to an address that a page names.
"""

import re
import shlex
import shutil
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from PIL import Image

from known_runs import command, write
from objdisco import DatasetReader, Pipeline, Sample
from objdisco.cli.main import _commands
from objdisco.testing import toy_dataset
from teachable_plugin import ManyKinds, Stripes, teachable

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?:Save this as `([\w.]+)`[^`]*?)?^( *)```(sh|python)\n(.*?)^\2```", re.DOTALL | re.MULTILINE)
QUICK = ("n_jobs=1", "figures=false", "observers=[]", "dask_address=null", "folds=0")
_SERVERS = ("ui", "review")
_IMAGE_FOLDERS = ("photos", "more_photos")
_INSTALLED = "[objdisco]\nteachable = teachable_plugin\nexample = objdisco_example\n"


class Reader:
    def __init__(self, folder, monkeypatch):
        self.folder, self.names = folder, {"__name__": "__manual__"}
        write(folder / "site/toys-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: toys\nVersion: 1\n")
        write(folder / "site/toys-1.dist-info/entry_points.txt", _INSTALLED)
        for path in folder / "site", folder, ROOT / "docs/example_plugin":
            monkeypatch.syspath_prepend(path)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        monkeypatch.setenv("XDG_DATA_HOME", str(folder / "data"))
        dataset = self._toy_files()
        monkeypatch.setattr(DatasetReader, "load", lambda reader: dataset)
        monkeypatch.setattr(Pipeline, "announce", lambda *arguments, **options: None)  # it may look for weights
        real_fit = Pipeline.fit
        monkeypatch.setattr(Pipeline, "fit", lambda pipeline, images: real_fit(_cheapened(pipeline), images))

    def follow(self, page):
        """Returns the number of commands and programs that ran."""
        count = 0
        try:
            for file_name, _, language, code in BLOCK.findall(page):
                code = textwrap.dedent(code)
                if file_name:
                    write(self.folder / file_name, code)
                elif language == "python":
                    count += self._run_program(code)
                else:
                    count += sum(map(self._run_command, code.replace("\\\n", " ").splitlines()))
        finally:
            for file in self.folder.glob("*.py"):
                sys.modules.pop(file.stem, None)
        return count

    def _toy_files(self):
        toys = toy_dataset(6, 3)
        for sample in (*toys.train, *toys.test):
            for name in _IMAGE_FOLDERS:
                (self.folder / name / sample.file_name).parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(sample.source).save(self.folder / name / sample.file_name)

        def on_disk(samples):
            return tuple(
                Sample(item.file_name, self.folder / "photos" / item.file_name, item.truth) for item in samples
            )

        return replace(toys, train=on_disk(toys.train), test=on_disk(toys.test))

    def _run_program(self, code):
        for run in re.findall(r"""(?:load|open)\(["']([\w/]+)["']""", code):
            if f'save("{run}")' not in code:
                self._have_run(run.removesuffix("/model"))
        try:
            exec(compile(code, "<manual>", "exec"), self.names)
        except ModuleNotFoundError as error:  # a page may show another tool's side
            if error.name.startswith("objdisco"):
                raise
            return 0
        for name in [name for name in self.names if name.startswith("test_")]:
            self.names.pop(name)()
        return 1

    def _run_command(self, line):
        words = shlex.split(line, comments=True)
        while words and re.match(r"[A-Z_]+=", words[0]):
            words.pop(0)
        if words[:1] == ["python"] and words[1].endswith(".py"):
            assert (ROOT / words[1]).is_file(), line
        if words[:1] != ["objdisco"]:
            return 0
        arguments = words[1:]
        name = arguments[0] if arguments and arguments[0] in _commands() else ""
        if name not in _SERVERS:
            assert command(*self._prepared(name, arguments)) == 0, line
        return 1

    def _prepared(self, name, arguments):
        """The arguments, with the files that they name in place."""
        values = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
        if (out := values.get("out")) and Path(out).exists():
            shutil.rmtree(out)
        if root := values.get("data.root"):
            self._have_images(root)
        if fitted := values.get("fitted"):
            self._have_run(fitted.removesuffix("/model"))
        if name in ("export", "predict"):
            self._have_run(arguments[1].removesuffix("/model"))
        if name == "predict":
            self._have_images(arguments[2])
        if name == "evaluate" and not Path(arguments[1]).exists():
            write(Path(arguments[1]), (self._have_run("scored") / "predictions.json").read_bytes())
        if name == "" and arguments and not re.search("^-|=", arguments[0]):
            self._have_images(arguments[0])
        if name == "" and ("-m" in arguments or "sweep" in values):
            arguments = [_first_choice(item) for item in arguments if item != "-m" and not item.startswith("hydra")]
            if "sweep" in values:
                return [*arguments, "--cfg", "job"]
            arguments = [item for item in arguments if not item.startswith("objective=")]
        return [*arguments, *QUICK] if name in ("", "predict") else arguments

    def _have_images(self, name):
        if not Path(name).exists():
            shutil.copytree("photos", name)

    def _have_run(self, name):
        if not Path(name).exists():
            assert command("photos", "pipeline=layout", *QUICK, f"out={name}") == 0
        return Path(name)


def _first_choice(argument):
    override = OverridesParser.create().parse_override(argument) if "=" in argument else None
    if override is None or not override.is_sweep_override():
        return argument
    first = override.value().start if override.is_interval_sweep() else next(iter(override.sweep_string_iterator()))
    return f"{override.get_key_element()}={first}"


def _cheapened(pipeline):
    if all(type(stage).__module__.startswith("objdisco_plugins") for stage in pipeline.stages.values()):
        toy = teachable(pipeline.supervised, model=ManyKinds(), localizer=Stripes())
        vars(pipeline).update(toy.stages, quantizer=None)
    pipeline.n_jobs = 1
    return pipeline
