"""The one runner: from a config to a run's folder, with the life-cycle hooks fired on the way."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from objdisco.base.components import parameters_of
from objdisco.base.errors import ObjdiscoError, unknown
from objdisco.base.events import Events
from objdisco.base.files import write_whole
from objdisco.base.fingerprint import digest
from objdisco.config.settings import Config, Settings, check_tuned, chosen, listed, path_keys, pipeline_of
from objdisco.data.dataset import Dataset
from objdisco.data.figures import plot_curves
from objdisco.data.prediction import Result
from objdisco.engine.cache import Cache
from objdisco.engine.parallel import single_threaded
from objdisco.engine.pipeline import Pipeline
from objdisco.registry import Registry
from objdisco.runs.advice import LABEL_NEXT, Advice
from objdisco.runs.exporting import export_with_run
from objdisco.runs.run import HookEvents, Job, Run
from objdisco.runs.scoring import Scoring
from objdisco.stages import STAGE_KINDS, Evaluator, Exporter
from objdisco.storage.models import copy_model
from objdisco.storage.prediction_writer import write_predictions
from objdisco.storage.run_folder import PREDICTIONS, STAGED_PREDICTIONS, RunFolder, check_free, new_folder

_EXAMPLE_POOL, _EXAMPLES = 32, 6


@dataclass
class _Plan:
    dataset: Dataset
    pipeline: Pipeline
    evaluators: list[Evaluator]
    exporters: list[Exporter]


def execute(config: Config, registry: Registry, arguments: Sequence[str] = (), job: Job | None = None) -> Run:
    """Run a composed config. Bad input is refused before anything is written, unless this is a sweep's job."""
    settings = Settings.of(config)
    hooks = registry.hooks(listed(config, "observer", settings.observers, registry))
    versions = {plugin.package: plugin.version for plugin in registry.plugins}
    out = job.folder if job else settings.out
    run = Run(
        config, settings, RunFolder(out or Path()), versions, tuple(arguments), job, path_keys=path_keys(registry)
    )
    events = HookEvents(hooks, run)
    if out:
        check_free(out, "run", run.folder.finished)

    plan: _Plan | Exception
    try:
        plan = _plan(run, registry, events)
    except Exception as error:
        if job is None:
            raise
        plan = error  # a job's failure is recorded like any other
    if out is None:
        run.folder = RunFolder(new_folder(settings.runs_dir, f"{config['data']['name']}_{config['model']['name']}"))
    if isinstance(plan, _Plan):
        run.folder = RunFolder(run.folder.path, {sample.file_name: sample.source for sample in plan.dataset.test})

    with run.folder.claimed(), Cache(settings.cache_folder).kept_within(settings.cache_limit_gb * 1e9):
        write_whole(run.folder.path / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        try:
            hooks.objdisco_run_start(run=run)
            if isinstance(plan, Exception):
                raise plan
            for message in (*registry.failures, *plan.dataset.notes):
                events.note(message)
            _carry_out(plan, run, events)
            hooks.objdisco_results(run=run)
            (run.folder.path / STAGED_PREDICTIONS).replace(run.folder.path / PREDICTIONS)
        except BaseException as error:
            hooks.objdisco_run_error(run=run, error=error)
            raise
    hooks.objdisco_run_end(run=run)
    return run


def _plan(run: Run, registry: Registry, events: Events) -> _Plan:
    config, settings = run.config, run.settings
    check_tuned(config.pop("tuned"), registry)
    pipeline = pipeline_of(
        config, settings, registry, events, [item.partition("=")[0].lstrip("+") for item in run.arguments]
    )
    evaluators = listed(config, "evaluator", settings.evaluators, registry)
    exporters = listed(config, "exporter", settings.exporters, registry)
    reader = chosen(config, "data", registry)
    dataset = reader.load()

    # The config that is kept says what really ran, and means the same from any folder.
    config["cache_dir"] = str(settings.cache_folder.absolute())
    config.update(seed=pipeline.seed, supervised=pipeline.supervised, **dict.fromkeys(STAGE_KINDS))
    for kind, stage in pipeline.stages.items():
        config[kind] = {"name": stage.name, **parameters_of(stage)}
    config["data"].update(
        {key: str(value.absolute()) for key, value in vars(reader).items() if isinstance(value, Path)}
    )
    run.dataset, run.pipeline = dataset, pipeline
    if settings.evaluators is None:
        evaluators = [evaluator for evaluator in evaluators if evaluator.by_default]
    return _Plan(dataset, pipeline, evaluators, exporters)


def _carry_out(plan: _Plan, run: Run, events: Events) -> None:
    pipeline, folder = plan.pipeline, run.folder
    if run.settings.fitted:
        pipeline.announce(plan.dataset.test, fitting=False)
        copy_model(run.settings.fitted, folder.model)
    else:
        pipeline.announce([*plan.dataset.train, *plan.dataset.test], fitting=True)
        pipeline.fit(plan.dataset).save(folder.model)
        plan.dataset = dataclasses.replace(plan.dataset, train=pipeline.training_samples(plan.dataset))
    skipped = set(pipeline.skipped)

    with single_threaded():
        scoring = Scoring(plan.evaluators, plan.dataset, pipeline, events)
        with events.stage("predict"):
            examples = _predict(plan, scoring, run, events)
        run.skipped = sorted(skipped | set(pipeline.skipped), key=lambda item: item.file_name)
        folder.write_json("skipped.json", [dataclasses.asdict(item) for item in run.skipped])
        curves = scoring.finish(run)
        folder.write_json("curves.json", [dataclasses.asdict(curve) for curve in curves])

        if run.settings.figures:
            with events.stage("figures"):
                names = dict.fromkeys(curve.name for curve in curves)
                plots = (plot_curves([curve for curve in curves if curve.name == name]) for name in names)
                offered = (
                    component.figures(examples) for component in (*pipeline.stages.values(), *scoring.evaluators)
                )
                for figure in itertools.chain(plots, *offered):
                    figure.save(folder.figure(figure.name))
                    run.figures[figure.name] = figure.shows_images
    if plan.exporters:
        with events.stage("export"):
            for exporter in plan.exporters:
                for message in export_with_run(exporter, folder):
                    events.note(message)


def _predict(plan: _Plan, scoring: Scoring, run: Run, events: Events) -> list[Result]:
    """Predict, write and evaluate each test image. Returns a few results, spread over the range of scores."""
    pool: list[Result] = []
    digests, advice = [], Advice()
    results = plan.pipeline.predict_each(plan.dataset.test)
    for result in write_predictions(results, plan.pipeline.topic_set, run.folder):
        scoring.update(result)
        advice.update(result)
        run.n_predicted += 1
        run.images_per_topic[result.prediction.topic] += 1
        digests.append(digest(result.analysis.image.ref.digest, result.truth.digest()))
        pool = sorted([*pool, result], key=lambda kept: kept.analysis.image.ref.digest)[:_EXAMPLE_POOL]
    _advise(advice, plan, run, events)
    run.data_digest = digest(plan.pipeline.training_digest, sorted(digests))
    pool.sort(key=lambda kept: -kept.prediction.score)
    return [pool[index] for index in sorted({rank * (len(pool) - 1) // (_EXAMPLES - 1) for rank in range(_EXAMPLES)})]


def _advise(advice: Advice, plan: _Plan, run: Run, events: Events) -> None:
    if message := advice.on_missing_objects(plan.pipeline.supervised):
        events.note(message)
    if plan.pipeline.supervised and (doubts := advice.worth_labelling(plan.dataset.test)):
        run.folder.write_json(LABEL_NEXT, [{"file_name": name, "doubt": doubt} for name, doubt in doubts.items()])
        events.note(f"The images most worth labelling next are in {LABEL_NEXT}. First: {', '.join(list(doubts)[:3])}")


def objective_of(settings: Settings, metrics: dict[str, float]) -> float | None:
    """The metric that `objective` names, for Hydra's optimising sweepers."""
    if settings.objective is None:
        return None
    if not metrics:
        raise ObjdiscoError(f"objective={settings.objective}, but the run has no metrics.")
    if settings.objective not in metrics:
        raise unknown("objective", settings.objective, metrics)
    return metrics[settings.objective]
