"""rosbag2's .db3 files."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from pointsight.io.bags.payload import is_latched, stored_message, stored_topic
from pointsight.io.stream import Message
from pointsight.io.text import reading

# Both go by the table itself, since a cut takes pages of the index first.
IN_FILE_ORDER = "SELECT id, topic_id, timestamp FROM messages NOT INDEXED"
IN_TIME_ORDER = f"SELECT * FROM ({IN_FILE_ORDER} LIMIT ? OFFSET 0) ORDER BY timestamp, id"  # OFFSET: limit first


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.losses: list[str] = []
        counts = Counter[int]()
        with self._connect() as database:
            rows = [dict(row) for row in database.execute("SELECT * FROM topics")]
            self.channels = {
                row["id"]: (
                    stored_topic(row["name"], row["type"], is_latched(row.get("offered_qos_profiles") or "")),
                    row["serialization_format"],
                )
                for row in rows
            }
            try:
                for _, channel, _ in database.execute(IN_FILE_ORDER):
                    counts[channel] += 1
            except sqlite3.DatabaseError:
                self._note_loss()
        self.readable = counts.total()
        self.topics = [replace(topic, count=counts[channel]) for channel, (topic, _) in self.channels.items()]

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        wanted = {channel: entry for channel, entry in self.channels.items() if entry[0].name in topics}
        with self._connect() as database:
            for row, channel, time in database.execute(IN_TIME_ORDER, [self.readable]):
                if channel in wanted:
                    try:
                        [data] = database.execute("SELECT data FROM messages WHERE id = ?", [row]).fetchone()
                    except sqlite3.DatabaseError:
                        self._note_loss()
                        continue
                    topic, encoding = wanted[channel]
                    yield stored_message(topic, int(time), encoding, memoryview(data))

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        # "immutable" writes nothing beside the file, but overlooks the log that an unclosed recording leaves.
        mode = "mode=ro" if Path(f"{self.path}-wal").exists() else "immutable=1"
        uri = f"{self.path.resolve().as_uri()}?{mode}"
        with reading(self.path), closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as database:
            database.execute("PRAGMA writable_schema = ON")  # opens a file that is shorter than its header says
            database.row_factory = sqlite3.Row
            yield database

    def _note_loss(self) -> None:
        self.losses[:] = [f"{self.path.name} is damaged or was cut off, so some of its messages are lost"]
