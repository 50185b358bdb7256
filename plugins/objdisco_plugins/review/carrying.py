"""Carrying corrections to another run of the same pictures. Images are matched by content, and kinds by geometry."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from objdisco import Array, ImageContext, ObjdiscoError, RunFolder, corrections_format
from objdisco_plugins.review.census import Census, is_named
from objdisco_plugins.review.draft import Draft
from objdisco_plugins.review.session import Session
from objdisco_plugins.review.table import SAME_OBJECT_IOU, best_matches, rows_of_guesses, with_images_replaced


def note_contents(session: Session) -> None:
    """Record what the corrected images show. Only a run of release 0.1.0 has not done so itself."""
    with session.current():
        names = session.corrections.images.keys() - session.corrections.contents.keys() - session.run.digests.keys()
    if digests := _contents(session, names):
        with session.current():
            session.corrections.record(corrections_format.Contents(digests))


def carry(old: Session, new: Session) -> str:
    """Copy the corrections as one action, and say what was copied. Images that `new` has corrected stay as they are."""
    pairs = _same_images(old, new)
    if not pairs:
        raise ObjdiscoError(f"from: '{old.run.path}' and '{new.run.path}' have no picture in common.")
    with new.current(), new.corrections.writing():
        draft = Draft(new)
        topics = _carry_kinds(old, new, pairs, draft)
        carried = set()
        for index, old_index in pairs.items():
            name = old.images[old_index].file_name
            if name not in old.corrections.images:
                continue
            carried.add(name)
            if new.images[index].file_name not in new.corrections.images:
                decisions = old.decisions(old_index)
                draft.check(index, decisions.checked)
                for mark in decisions.marks:
                    if mark.verdict != "moved":  # those concern the old run's guesses
                        draft.add(index, replace(mark, topic=topics.new_for(mark.topic)))
        if action := draft.action(f"Carry over the corrections of {old.run.path.name}"):
            new.corrections.record(action)
    message = f"Carried over the corrections of {len(carried):,} images from {old.run.path}."
    if lost := len(old.corrections.images) - len(carried):
        message += f" Another {lost:,} have changed since, or are not in this run."
    return message


def reviewed_neighbour(run: RunFolder) -> Path | None:
    """The run beside this one that was corrected last, among those of the same folder of images."""
    root = run.config()["data"].get("root")
    journals = sorted(run.path.absolute().parent.glob("*/review/corrections.jsonl"), key=lambda p: -p.stat().st_mtime)
    for path in (journal.parents[1] for journal in journals):
        other = RunFolder(path)
        try:
            if other.config()["data"].get("root") == root and other.corrections and other.corrections.teaching:
                return path
        except (ObjdiscoError, OSError):
            continue  # this is only a hint
    return None


class _TopicMap:
    """From the old run's topics to the new run's. A kind that the new run did not find is added when it is needed."""

    def __init__(self, old: Session, draft: Draft) -> None:
        self._census, self._draft = old.census, draft
        self.known: dict[int, int] = {}

    def new_for(self, topic: int) -> int:
        number, kinds = int(self._census.kind_of[topic]), self._draft.kinds
        if number not in self.known:
            kind = self._census.topics[number]
            if not is_named(kind):
                kind = replace(kind, name=f"topic_{len(kinds) + 1}")
            if kind not in kinds:
                kinds.append(kind)
            self.known[number] = kinds.index(kind)
        return self.known[number]


def _carry_kinds(old: Session, new: Session, pairs: dict[int, int], draft: Draft) -> _TopicMap:
    """A new topic takes after the old kind that most of its objects had, unless few were known at all."""
    rows = new.census.rows[new.census.counted]
    rows = rows[np.isin(rows["image"], list(pairs))]
    rows["image"] = [pairs[index] for index in rows["image"].tolist()]
    known = _objects_by_kind(old)
    best, overlaps = best_matches(rows, known)
    matched = overlaps > SAME_OBJECT_IOU
    votes = Counter(zip(rows["topic"][matched].tolist(), known["topic"][best[matched]].tolist(), strict=True))
    sizes, topics = Counter(rows["topic"].tolist()), _TopicMap(old, draft)
    n_matched = Counter(rows["topic"][matched].tolist())
    for (topic, number), count in votes.most_common():
        kind = old.census.topics[number]
        if count > max(n_matched[topic] / 2, sizes[topic] / 4) and not is_named(draft.kinds[topic]):
            draft.change_kind(topic, kind.name if is_named(kind) else None, kind.discarded)
            topics.known.setdefault(number, topic)
    return topics


def _objects_by_kind(old: Session) -> Array:
    """What an export holds, and the run's own guesses of discarded kinds, which learning no longer gives."""
    census = old.census
    kept = census.rows[census.counted & census.kept]
    own = Census(rows_of_guesses(old.own_guesses), census.topics, census.min_score)
    discarded = own.rows[own.counted & ~own.kept]
    return with_images_replaced(kept, [], discarded[best_matches(discarded, kept)[1] <= SAME_OBJECT_IOU])


def _same_images(old: Session, new: Session) -> dict[int, int]:
    """For each image of `new` that `old` has too, its position there. Of identical pictures, each keeps its name's."""
    before, now = _contents(old, old.index_of), _contents(new, new.index_of)
    by_content = {before[name]: name for name in sorted(before, key=lambda name: name in old.corrections.images)}
    names = {name: name if before.get(name) == content else by_content.get(content) for name, content in now.items()}
    return {new.index_of[name]: old.index_of[match] for name, match in names.items() if match is not None}


def _contents(session: Session, names: Iterable[str]) -> dict[str, str]:
    """The digest of each image's pixels. One that was never recorded and cannot be read now is left out."""
    digests = {}
    for name in names:
        if recorded := session.run.digests.get(name, {}).get("pixels") or session.corrections.contents.get(name):
            digests[name] = recorded
            continue
        try:
            now, then = ImageContext.open(session.run.source(name)).ref, session.images[session.index_of[name]]
        except ObjdiscoError:
            continue
        if (now.width, now.height) == (then.width, then.height):
            digests[name] = now.digest
    return digests
