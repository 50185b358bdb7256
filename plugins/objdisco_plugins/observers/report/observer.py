"""Puts the page together."""

import json
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import yaml
from msgspec import Meta

from objdisco import (
    DEFAULT_MIN_SCORE,
    Fraction,
    Observer,
    PositiveInt,
    PredictedImage,
    Run,
    TopicSet,
    UnreadableImageError,
    hookimpl,
    topic_colours,
    write_whole,
)
from objdisco_plugins.observers.report.census import N_CROPS, Census, exportable
from objdisco_plugins.observers.report.pictures import Thumbnail, figure_uri, thumbnail

_MAX_SKIPPED = 500
_FIGURE_SHARE = 0.25
_ABSOLUTE_FOLDER = re.compile(r"""(?<![^\s'"(=])(?:[A-Za-z]:|\\)?[/\\](?:[^/\\'"\n]+[/\\])+""")


@dataclass
class Report(Observer):
    """Writes report.html. It shows up to `max_images` images, and counts the objects of `min_score` or more."""

    name = "report"

    max_images: PositiveInt = 300
    max_megabytes: Annotated[float, Meta(ge=1)] = 19.0
    min_score: Fraction = DEFAULT_MIN_SCORE

    @hookimpl(tryfirst=True)
    def objdisco_results(self, run: Run) -> None:
        import jinja2

        topic_set = run.folder.topic_set()
        census = Census(exportable(run.folder), len(topic_set.names), self.min_score)
        curves = run.folder.curves()
        thresholds = sorted({step / 100 for step in range(101)} | {self.min_score})
        kinds = list(zip(topic_set.names, topic_set.is_thing, strict=True))
        data = {
            "minScore": self.min_score,
            "thresholds": thresholds,
            "colours": ["#" + colour.tobytes().hex() for colour in topic_colours(max(24, len(topic_set.names)))],
            "topics": [
                {"name": name, "thing": thing, "merged": thing and kinds.index((name, thing)) < topic}
                | census.topics[topic].counts(thresholds)
                for topic, (name, thing) in enumerate(kinds)
            ],
            "unassigned": census.unassigned.counts(thresholds),
            "curves": [vars(curve) for curve in curves],
        }
        loader = jinja2.FileSystemLoader(Path(__file__).parent)
        environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": vars}
        template = environment.get_template("page.html")
        content = {
            "run": run,
            "data": data,
            "n_objects": census.n_objects,
            "notes": [_ABSOLUTE_FOLDER.sub("", note) for note in run.notes],
            "skipped": run.skipped[:_MAX_SKIPPED],
            "figures": self._figures(run, drawn={curve.name for curve in curves}),
            "config": yaml.safe_dump(_without_paths(run.config), sort_keys=False, allow_unicode=True),
        }

        def page(images: list[Thumbnail]) -> bytes:
            return template.render(content, images=images).encode(errors="replace")

        room = self.max_megabytes * 1e6 - len(page([]))
        write_whole(run.folder.path / "report.html", page(self._thumbnails(run, census, topic_set, room)))

    def _figures(self, run: Run, drawn: set[str]) -> dict[str, str]:
        figures, room = {}, self.max_megabytes * 1e6 * _FIGURE_SHARE
        for name, shows_images in run.figures.items():
            if name not in drawn and len(uri := figure_uri(run.folder.figure(name), shows_images)) < room:
                figures[name] = uri
                room -= len(uri)
        return figures

    def _thumbnails(self, run: Run, census: Census, topic_set: TopicSet, room: float) -> list[Thumbnail]:
        import joblib

        order = {image_id: place for place, image_id in enumerate(census.sample(self.max_images))}
        images = sorted(
            (image for image in exportable(run.folder) if image.id in order), key=lambda item: order[item.id]
        )
        background = {topic for topic, thing in enumerate(topic_set.is_thing) if not thing}
        crops = defaultdict(list)
        for topic, group in enumerate(census.topics):
            for image_id in group.ranked()[:N_CROPS]:
                crops[image_id].append(topic)

        def make(image: PredictedImage) -> Thumbnail | None:
            try:
                return thumbnail(run.folder, image, self.min_score, background, crops.get(image.id, ()))
            except UnreadableImageError:
                return None  # removed since it was predicted, which is no reason to lose the run

        thumbnails = []
        with ThreadPoolExecutor(run.settings.n_jobs or joblib.cpu_count()) as threads:
            for made in filter(None, threads.map(make, images)):
                room -= len(json.dumps(made, default=vars)) + 5 * len(made.name)  # HTML's symbols are escaped
                if room < 0:
                    break
                thumbnails.append(made)
            threads.shutdown(cancel_futures=True)
        return thumbnails


def _without_paths(value: Any) -> Any:
    """The page gets passed around, so of an absolute path it keeps only the last name."""
    if isinstance(value, dict):
        return {key: _without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_paths(item) for item in value]
    return f".../{PureWindowsPath(value).name}" if isinstance(value, str) and PureWindowsPath(value).root else value
