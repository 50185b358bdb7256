"""Fitting one stage, through the cache, and adding it to the chain."""

import copy
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from objdisco.base.errors import ObjdiscoError
from objdisco.base.fingerprint import digest, fingerprint, module_digest, seeded_rng
from objdisco.data import codec
from objdisco.data.corpus import Corpus, WordlessCorpus
from objdisco.data.dataset import Dataset
from objdisco.data.taught import is_labelled
from objdisco.data.topics import TopicSet
from objdisco.engine.analysis import Chain
from objdisco.engine.fit_context import FitContext
from objdisco.engine.stream import ImageStream
from objdisco.stages import Labeller, Localizer, PipelineStage, Stage, TopicModel
from objdisco.storage.models import saved_state


def needs_fit(stage: PipelineStage) -> bool:
    return isinstance(stage, Labeller) or not isinstance(stage, Stage) or type(stage).fit is not Stage.fit


def append_stage(chain: Chain, stage: PipelineStage) -> None:
    """Keys hold the fitted state, not how it was reached, so a loaded model shares the cache with its run."""
    earlier = [key for kind, key in chain.keys.items() if kind != "labeller"]
    topic_set = chain.topic_set if isinstance(stage, Labeller | TopicModel | Localizer) else None
    state = codec.dumps([saved_state(stage), topic_set and (topic_set.is_thing, topic_set.n_pseudo)])
    chain.keys[stage.kind] = digest(module_digest(__name__), earlier, chain.seed, fingerprint(stage), state)
    setattr(chain, stage.kind, copy.copy(stage))


def fit_stage(stage: PipelineStage, images: ImageStream, labelled: Dataset | None) -> None:
    """Give `stage` its fitted state. `labelled` is the data set if the fit is supervised."""
    chain = images.chain
    if labelled and isinstance(stage, Stage) and not stage.uses_labels:
        images, labelled = _without_labels(images), None
    elif isinstance(stage, Labeller) or chain.labeller is not None:
        # A sample must not miss the few labelled images among many. Earlier stages keep an order that no label
        # changes, so that one more label does not change their results.
        images = replace(images, items=sorted(images.items, key=lambda item: not (item[1] and is_labelled(item[1]))))
    context = FitContext(
        rng=seeded_rng(chain.seed, stage.kind),
        n_threads=images.workers.n_jobs,
        supervised=labelled is not None,
        classes=labelled.classes if labelled else (),
        stuff=labelled.stuff if labelled else (),
        topic_set=images.chain.topic_set,
        events=images.events,
    )

    def fit() -> tuple[dict[str, Any], TopicSet | None, list[tuple[str, float, int]], list[str]]:
        topic_set = _fit(stage, images, context)
        return saved_state(stage), topic_set, context.logged, context.notes

    inputs = images.chain.keys, chain.seed, training_digest(images, with_labels=True), context.classes, context.stuff
    key = digest(module_digest(__name__), fingerprint(stage), *inputs)
    state, topic_set, logged, notes = chain.cache.get_or_compute(f"fit-{stage.kind}", key, fit)
    chain.topic_set = topic_set or chain.topic_set
    # Even a fresh fit keeps only what was stored, so that a warm run and a saved model cannot differ from it.
    vars(stage).update(codec.loads(codec.dumps(state)))
    for name, value, step in logged[len(context.logged) :]:
        images.events.metric(name, value, step)
    for message in notes[len(context.notes) :]:
        images.events.note(message)


def training_digest(images: ImageStream, with_labels: bool = False) -> str:
    labels = [truth.digest() for _, truth in images.items if with_labels and truth is not None]
    return digest([ref.digest for ref, _ in images.items], *labels)


def _without_labels(images: ImageStream) -> ImageStream:
    keys = {kind: key for kind, key in images.chain.keys.items() if kind != "labeller"}
    chain = replace(images.chain, keys=keys, labeller=None) if images.chain.labeller else images.chain
    if images.chain.model is None:
        chain = replace(chain, topic_set=None)
    return replace(images, chain=chain, items=[(ref, None) for ref, _ in images.items])


def _fit(stage: PipelineStage, images: ImageStream, context: FitContext) -> TopicSet | None:
    """Returns the topics, if this stage is the one that decides them."""
    if isinstance(stage, TopicModel):
        corpus = _corpus(images, context.supervised)
        if not any(map(len, corpus)):
            raise ObjdiscoError("The detector found no regions in the training images. Are they blank?")
        stage.fit(corpus, context)
        return context.topic_set or TopicSet.numbered(np.asarray(stage.object_topics(corpus)), stage.topic_names())
    assert isinstance(stage, Stage)
    stage.fit(images, context)
    return stage.topic_set() if isinstance(stage, Labeller) else None


def _corpus(images: ImageStream, supervised: bool) -> Corpus:
    if images.chain.quantizer is None:
        return WordlessCorpus(images, supervised)
    codebook = images.codebook()
    corpus = Corpus.from_documents(images.documents(), len(codebook), folder=images.chain.cache.root)
    labels = np.concatenate(list(images.map(attrgetter("labels"))), dtype=np.int32) if supervised else None
    return replace(corpus, labels=labels, codebook=codebook, images=images)
