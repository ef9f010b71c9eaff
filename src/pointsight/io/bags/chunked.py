"""What MCAP and ROS 1 files share: chunks of messages, then an index that a power loss leaves unwritten."""

import heapq
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pointsight.errors import PointsightError
from pointsight.io.bags.payload import MAX_BYTES, stored_message
from pointsight.io.stream import Message, Topic
from pointsight.io.text import reading

Record = tuple[int, int, memoryview]  # a message's channel, time and bytes
SPAN_BYTES = 2**19  # without an index, records are read in runs of at least this


class Span(NamedTuple):
    """A run of whole records in the file."""

    time: int  # of its earliest message
    start: int
    end: int
    channels: Collection[int]


class ChunkedFile(ABC):
    MAGIC: bytes
    KIND: str

    def __init__(self, path: Path) -> None:
        self.path = path
        self.losses: list[str] = []
        self.channels: dict[int, tuple[Topic, str]] = {}  # with the encoding of each
        with reading(path), path.open("rb") as file:
            if file.read(len(self.MAGIC)) != self.MAGIC:
                raise PointsightError(f"{path} is {'not ' + self.KIND if path.stat().st_size else 'empty'}")
            try:
                self.spans, counts = self.read_index(file)
            except Exception:  # whatever is wrong with the index, the messages may be whole
                self.channels.clear()
                self.spans, counts = self._scan(file)
        self.topics = [replace(topic, count=counts[channel]) for channel, (topic, _) in self.channels.items()]

    @abstractmethod
    def read_index(self, file: BinaryIO) -> tuple[list[Span], Counter[int]]:
        """The chunks, and each channel's count of messages. Fills `channels`."""

    @abstractmethod
    def record_ends(self, file: BinaryIO) -> Iterator[int]:
        """Where each record from here on ends. Raises EOFError if the file was never finished."""

    @abstractmethod
    def parse(self, data: memoryview) -> Iterator[Record]:
        """The messages in a run of records, and in the chunks among them. Adds to `channels`."""

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """In time order, holding only the chunks that overlap the present."""
        wanted = {channel for channel, (topic, _) in self.channels.items() if topic.name in topics}
        waiting: list[tuple[int, int, Message]] = []
        order = count()
        with reading(self.path), self.path.open("rb") as file:
            for span in sorted(span for span in self.spans if wanted.intersection(span.channels)):
                while waiting and waiting[0][0] <= span.time:
                    yield heapq.heappop(waiting)[2]
                for channel, time, data in self._read(file, span.start, span.end):
                    if channel in wanted:
                        topic, encoding = self.channels[channel]
                        heapq.heappush(waiting, (time, next(order), stored_message(topic, time, encoding, data)))
        yield from (message for _, _, message in sorted(waiting))

    def _scan(self, file: BinaryIO) -> tuple[list[Span], Counter[int]]:
        size, starts = self.path.stat().st_size, [file.seek(len(self.MAGIC))]
        try:
            for end in self.record_ends(file):
                if starts[-1] + SPAN_BYTES <= end < size:
                    starts.append(end)
        except EOFError:
            self.losses.append(f"{self.path.name} was cut off, so the end of the recording is lost")
        spans, counts = [], Counter[int]()
        for start, end in zip(starts, [*starts[1:], size], strict=True):
            if records := self._read(file, start, end):
                channels, times, _ = zip(*records, strict=True)
                counts.update(channels)
                spans.append(Span(min(times), start, end, set(channels)))
        return spans, counts

    def _read(self, file: BinaryIO, start: int, end: int) -> list[Record]:
        records: list[Record] = []
        try:
            file.seek(start)
            records.extend(self.parse(memoryview(file.read(min(end - start, MAX_BYTES)))))
        except Exception as error:  # each decompressor has errors of its own
            cut_off = any("cut off" in loss for loss in self.losses) and end >= self.path.stat().st_size
            loss = (
                f"{self.path.name} is damaged between bytes {start:,} and {end:,}, so messages there are lost: {error}"
            )
            if not cut_off and loss not in self.losses:
                self.losses.append(loss)
        return records
