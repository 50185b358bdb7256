"""Fitting one stage, through the cache, and adding it to the chain."""

from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from objdisco.base.components import Component
from objdisco.base.errors import ObjdiscoError
from objdisco.base.fingerprint import digest, fingerprint, seeded_rng
from objdisco.data import codec
from objdisco.data.corpus import Corpus
from objdisco.data.dataset import Dataset
from objdisco.data.topics import TopicSet
from objdisco.engine.analysis import Chain
from objdisco.engine.fit_context import FitContext
from objdisco.engine.stream import ImageStream
from objdisco.stages import Stage
from objdisco.storage.models import saved_state


def needs_fit(stage: Any) -> bool:
    return stage.kind == "labeller" or type(stage).fit is not Stage.fit


def append_stage(chain: Chain, stage: Component) -> None:
    """Keys hold the fitted state, not how it was reached, so a loaded model shares the cache with its run."""
    earlier = [key for kind, key in chain.keys.items() if kind != "labeller"]
    topic_set = chain.topic_set if stage.kind in ("labeller", "model", "localizer") else None
    state = codec.dumps([saved_state(stage), topic_set and (topic_set.is_thing, topic_set.n_pseudo)])
    chain.keys[stage.kind] = digest(earlier, chain.seed, fingerprint(stage), state)
    chain.stages[stage.kind] = stage


def fit_stage(stage: Any, images: ImageStream, training_digest: str, labelled: Dataset | None) -> None:
    """Give `stage` its fitted state. `labelled` is the data set if the fit is supervised."""
    chain = images.chain
    context = FitContext(
        rng=seeded_rng(chain.seed, stage.kind),
        n_threads=images.workers.n_jobs,
        supervised=labelled is not None,
        classes=labelled.classes if labelled else (),
        stuff=labelled.stuff if labelled else (),
        topic_set=chain.topic_set,
        events=images.events,
    )

    def fit() -> tuple[Any, ...]:
        if stage.kind == "model":
            topic_set: TopicSet | None = _fit_model(stage, images, context)
        else:
            stage.fit(images, context)
            topic_set = stage.topic_set() if stage.kind == "labeller" else chain.topic_set
        return saved_state(stage), topic_set, context.logged, context.notes

    inputs = chain.keys, chain.seed, training_digest, context.classes, context.stuff
    state, chain.topic_set, logged, notes = chain.cache.get_or_compute(
        f"fit-{stage.kind}", digest(fingerprint(stage), *inputs), fit
    )
    # Even a fresh fit keeps only what was stored, so that a warm run and a saved model cannot differ from it.
    vars(stage).update(codec.loads(codec.dumps(state)))
    for name, value, step in logged[len(context.logged) :]:
        images.events.metric(name, value, step)
    for message in notes[len(context.notes) :]:
        images.events.note(message)


def _fit_model(model: Any, images: ImageStream, context: FitContext) -> TopicSet:
    corpus = _gather_corpus(images, context.supervised)
    if not len(corpus.words):
        raise ObjdiscoError("The detector found no regions in the training images. Are they blank?")
    model.fit(corpus, context)
    return context.topic_set or TopicSet.numbered(np.asarray(model.object_topics(corpus)))


def _gather_corpus(images: ImageStream, supervised: bool) -> Corpus:
    codebook = images.chain.stages["quantizer"].codebook()
    corpus = Corpus.from_documents(images.documents(), len(codebook), folder=images.chain.cache.root)
    labels = np.concatenate(list(images.map(attrgetter("labels"))), dtype=np.int32) if supervised else None
    return replace(corpus, labels=labels, codebook=codebook, images=images)
