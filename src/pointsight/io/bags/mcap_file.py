"""MCAP files, of ROS 2 or ROS 1 messages. The `mcap` package's readers stop at the first damage; this one goes on."""

import io
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Schema

from pointsight.io.bags.chunked import ChunkedFile, Record, Span
from pointsight.io.bags.payload import MAX_BYTES, decompress, is_latched, stored_topic

PREFIX = struct.Struct("<BQ")  # opcode, length
MESSAGE = struct.Struct("<HIQQ")  # channel, sequence, log time, publish time
CHUNK = struct.Struct("<QQQII")  # first and last time, size, checksum, length of the compression's name


class McapFile(ChunkedFile):
    MAGIC = b"\x89MCAP0\r\n"
    KIND = "an MCAP file"

    def read_index(self, file: BinaryIO) -> tuple[list[Span], Counter[int]]:
        self._types: dict[int, str] = {}
        file.seek(0)
        summary = SeekingReader(file, record_size_limit=MAX_BYTES).get_summary()
        if not (summary and summary.statistics and summary.chunk_indexes and summary.channels and summary.schemas):
            raise ValueError("no index")
        self._types = {schema.id: schema.name for schema in summary.schemas.values()}
        for channel in summary.channels.values():
            self._add(channel)
        spans = []
        for chunk in summary.chunk_indexes:
            start, channels = chunk.chunk_start_offset, tuple(chunk.message_index_offsets or summary.channels)
            spans.append(Span(chunk.message_start_time, start, start + chunk.chunk_length, channels))
        return spans, Counter(summary.statistics.channel_message_counts)

    def record_ends(self, file: BinaryIO) -> Iterator[int]:
        size = self.path.stat().st_size
        while len(prefix := file.read(PREFIX.size)) == PREFIX.size:
            opcode, length = PREFIX.unpack(prefix)
            if opcode == Opcode.DATA_END:
                return
            if opcode == 0 or file.tell() + length > size:
                break
            yield file.seek(length, io.SEEK_CUR)
        raise EOFError

    def parse(self, data: memoryview) -> Iterator[Record]:
        while data and data[0] not in (Opcode.DATA_END, Opcode.FOOTER) and data != self.MAGIC:
            opcode, length = PREFIX.unpack_from(data)
            body, data = data[PREFIX.size :][:length], data[PREFIX.size + length :]
            if opcode == Opcode.CHUNK:
                yield from self._parse_chunk(body, whole=len(body) == length)
            if opcode == 0 or len(body) < length:
                raise ValueError("a record is incomplete")
            if opcode == Opcode.MESSAGE:
                channel, _, time, _ = MESSAGE.unpack_from(body)
                yield channel, time, body[MESSAGE.size :]
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(io.BytesIO(body)))
                self._types[schema.id] = schema.name
            elif opcode == Opcode.CHANNEL:
                self._add(Channel.read(ReadDataStream(io.BytesIO(body))))

    def _parse_chunk(self, body: memoryview, whole: bool) -> Iterator[Record]:
        _, _, size, checksum, length = CHUNK.unpack_from(body)
        records = decompress(str(body[CHUNK.size :][:length], "ascii"), body[CHUNK.size + length + 8 :], size)
        if whole and (len(records) != size or checksum not in (0, zlib.crc32(records))):
            raise ValueError("a chunk's checksum is wrong")
        return self.parse(memoryview(records))

    def _add(self, channel: Channel) -> None:
        latched = channel.metadata.get("latching") == "1" or is_latched(
            channel.metadata.get("offered_qos_profiles", "")
        )
        topic = stored_topic(channel.topic, self._types.get(channel.schema_id, "unknown/Unknown"), latched)
        self.channels.setdefault(channel.id, (topic, channel.message_encoding))
