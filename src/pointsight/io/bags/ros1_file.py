"""ROS 1 bags. rosbags' reader needs the index and keeps an entry for each message; this one needs neither."""

import io
import struct
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

from pointsight.io.bags.chunked import ChunkedFile, Record, Span
from pointsight.io.bags.payload import MAX_BYTES, decompress, stored_topic

MESSAGE, CHUNK, CHUNK_INFO, CONNECTION = b"\2", b"\5", b"\6", b"\7"
Fields = dict[str, bytes]


class Ros1File(ChunkedFile):
    MAGIC = b"#ROSBAG V2.0\n"
    KIND = "a ROS 1 bag"

    def read_index(self, file: BinaryIO) -> tuple[list[Span], Counter[int]]:
        bag, _, _ = next(_records(memoryview(file.read(8192))))
        index_start = _number(bag["index_pos"])
        if not index_start or self.path.stat().st_size - index_start > MAX_BYTES:
            raise ValueError("no index")
        file.seek(index_start)
        spans, counts = [], Counter[int]()
        for fields, body, _ in _records(memoryview(file.read())):
            if fields["op"] == CONNECTION:
                self._add(fields, body)
            elif fields["op"] == CHUNK_INFO:
                held = dict(struct.iter_unpack("<II", body))
                counts.update(held)
                spans.append(Span(_time(fields["start_time"]), _number(fields["chunk_pos"]), 0, tuple(held)))
        if len(spans) != _number(bag["chunk_count"]):
            raise ValueError("the index is incomplete")
        spans.sort(key=lambda span: span.start)
        ends = [*(span.start for span in spans[1:]), index_start]
        return [span._replace(end=end) for span, end in zip(spans, ends, strict=False)], counts

    def record_ends(self, file: BinaryIO) -> Iterator[int]:
        while header_size := _number(file.read(4)):
            file.seek(header_size, io.SEEK_CUR)
            yield file.seek(_number(file.read(4)), io.SEEK_CUR)
        raise EOFError  # or there would have been an index

    def parse(self, data: memoryview) -> Iterator[Record]:
        for fields, body, whole in _records(data):
            if fields["op"] == CHUNK:
                yield from self.parse(
                    memoryview(decompress(fields["compression"].decode(), body, _number(fields["size"])))
                )
            if not whole:
                raise ValueError("a record is incomplete")
            if fields["op"] == MESSAGE:
                yield _number(fields["conn"]), _time(fields["time"]), body
            elif fields["op"] == CONNECTION:
                self._add(fields, body)

    def _add(self, fields: Fields, body: memoryview) -> None:
        details = _fields(body)
        topic = stored_topic(fields["topic"].decode(), details["type"].decode(), details.get("latching") == b"1")
        self.channels.setdefault(_number(fields["conn"]), (topic, "ros1"))


def _records(data: memoryview) -> Iterator[tuple[Fields, memoryview, bool]]:
    """Each record's header and body, and whether the body is whole."""
    while data:
        header, data = _split(data)
        body, rest = _split(data)
        yield _fields(header), body, len(data) >= 4 + _number(data[:4])
        data = rest


def _fields(data: memoryview) -> Fields:
    fields = {}
    while data:
        field, data = _split(data)
        name, value = bytes(field).split(b"=", 1)
        fields[name.decode()] = value
    return fields


def _split(data: memoryview) -> tuple[memoryview, memoryview]:
    """The block that its length precedes, and the rest."""
    end = 4 + _number(data[:4])
    return data[4:end], data[end:]


def _number(data: bytes | memoryview) -> int:
    return int.from_bytes(data, "little")


def _time(data: bytes) -> int:
    return _number(data[:4]) * 10**9 + _number(data[4:])
