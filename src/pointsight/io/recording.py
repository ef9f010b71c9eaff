"""Any input as one stream of messages."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pointsight.errors import PointsightError
from pointsight.io.bags.files import bag_files, missing_files, open_file
from pointsight.io.datasets import Dataset, open_dataset
from pointsight.io.datasets.dataset import refuse_split
from pointsight.io.messages.types import Msg
from pointsight.io.scan_messages import DatasetSource, SightingsByName
from pointsight.io.stream import Message, Source, Topic

__all__ = ["Message", "Recording", "Topic", "open_recording"]

PEEKED = 500  # messages at most, in search of one that is whole


class Recording:
    """A bag, or a data set as the bag that `pointsight convert` would make of it."""

    def __init__(self, path: Path, split: str | None = None, sightings: SightingsByName | None = None) -> None:
        self.path = path
        self.dataset: Dataset | None = None
        self._sources: list[Source] = []
        self._lost_files: list[str] = []
        with ExitStack() as cleanup:
            if path.exists() and (files := bag_files(path)):
                refuse_split(split, path)
                if sightings is not None:
                    raise PointsightError(f"a file of 2D detections goes with a data set, and {path} is a bag")
                self._open_bag(files, cleanup)
            elif missing := missing_files(path):
                raise PointsightError(f"{path} is a bag whose data is missing: its metadata.yaml lists {missing[0]}")
            else:
                self.dataset = open_dataset(path, split)
                self._sources = [DatasetSource(self.dataset, sightings)]
            self._cleanup = cleanup.pop_all()

        self.topics: dict[str, Topic] = {}
        for topic in sorted((topic for source in self._sources for topic in source.topics), key=lambda t: t.name):
            if other := self.topics.get(topic.name):
                count = (other.count or 0) + (topic.count or 0)
                topic = replace(other, count=count, latched=other.latched or topic.latched)
            self.topics[topic.name] = topic

    @property
    def losses(self) -> list[str]:
        """What could not be read. Damage within a file is found only when its messages are read."""
        return [*self._lost_files, *(loss for source in self._sources for loss in source.losses)]

    def messages(self, topics: Collection[str] | None = None) -> Iterator[Message]:
        for source in self._sources:
            yield from source.messages(set(self.topics if topics is None else topics))

    def first(self, topic: str) -> Msg | None:
        """The topic's first message that can be decoded."""
        for message in islice(self.messages([topic]), PEEKED):
            with suppress(PointsightError):
                return message.decode()
        return None

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _open_bag(self, files: list[Path], cleanup: ExitStack) -> None:
        for file in files:
            try:
                self._sources.append(open_file(file, cleanup))
            except PointsightError as error:
                self._lost_files.append(str(error))
        with suppress(PointsightError):  # nothing is lost with a damaged metadata.yaml
            self._lost_files += [f"{name} is missing, so its messages are lost" for name in missing_files(self.path)]
        if self.losses and not any(topic.count for source in self._sources for topic in source.topics):
            raise PointsightError(f"no message can be read: {self.losses[0]}")


def open_recording(path: Path | str, split: str | None = None, sightings: SightingsByName | None = None) -> Recording:
    return Recording(Path(path), split, sightings)
