"""Writes a rosbag2 folder with one MCAP file."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from threading import Lock

import yaml
from mcap.writer import CompressionType, Writer

from pointsight.errors import PointsightError
from pointsight.io.bags.files import METADATA
from pointsight.io.messages.types import TYPES, Msg, serialize

METADATA_VERSION = 5  # Humble's, which every later release reads too
CACHED = 32 * 2**20  # bytes. A run writes 70 MB a second, and reusing pages of the cache takes half as long as new ones
BAG_SUFFIXES = (".mcap", ".db3", ".zstd", ".db3-wal", ".db3-shm")


class BagWriter:
    """The bag grows in `partial` and moves to `path` when it is whole, so an old one is kept until then.

    After an interrupt or a crash, what was written stays readable in `partial`. A PointsightError removes it.
    """

    def __init__(
        self, path: Path, *, overwrite: bool = False, compress: bool = False, inputs: Iterable[Path] = ()
    ) -> None:
        self.path, self._overwrite, self._inputs = path.resolve(), overwrite, list(inputs)
        self.counts, self._lock = Counter[str](), Lock()
        self._channels: dict[str, tuple[int, dict[str, str]]] = {}
        self._times: list[int] = []  # the first and last
        self._cached = 0
        with self._writing():
            check_output(self.path, overwrite, self._inputs)
            names = (Path(f"{self.path}.partial{number}") for number in chain([""], count(2)))
            self.partial = next(name for name in names if not name.exists())
            self.partial.mkdir(parents=True)
            self._file = (self.partial / f"{self.path.name}_0.mcap").open("xb")
            self._mcap = Writer(self._file, compression=CompressionType.ZSTD if compress else CompressionType.NONE)
            self._mcap.start(profile="ros2", library="pointsight")

    def write(self, topic: str, time: int, msg: Msg, *, latched: bool = False) -> None:
        data = serialize(msg)
        with self._lock, self._writing():
            if topic not in self._channels:
                self._add_topic(topic, msg.__msgtype__, latched)
            self._mcap.add_message(self._channels[topic][0], time, data, time)
            self.counts[topic] += 1
            self._times = [min([time, *self._times]), max([time, *self._times])]
            self._cached += len(data)
            if self._cached > CACHED:
                os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                self._cached = 0

    def __enter__(self) -> BagWriter:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, PointsightError):
            with suppress(OSError):
                self._file.close()
            shutil.rmtree(self.partial)
            return
        with self._writing():
            with self._file:
                self._mcap.finish()
            (self.partial / METADATA).write_text(yaml.safe_dump(self._metadata(), sort_keys=False), "utf-8")
            if error is None:
                check_output(self.path, self._overwrite, self._inputs)  # something may have appeared since
                if self.path.exists():
                    shutil.rmtree(self.path)
                self.partial.rename(self.path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise PointsightError(f"cannot write {self.path}: {error.strerror}") from error

    def _add_topic(self, topic: str, msgtype: str, latched: bool) -> None:
        schema = self._mcap.register_schema(
            msgtype, "ros2msg", TYPES.generate_msgdef(msgtype, ros_version=2)[0].encode()
        )
        qos = {"offered_qos_profiles": _qos(latched)}
        channel = self._mcap.register_channel(topic, "cdr", schema, qos)
        self._channels[topic] = channel, {"name": topic, "type": msgtype, "serialization_format": "cdr", **qos}

    def _metadata(self) -> dict[str, object]:
        (first, last), name = self._times or [0, 0], Path(self._file.name).name

        def extent() -> dict[str, object]:  # made twice, or YAML would write the second as a reference
            times = {"starting_time": {"nanoseconds_since_epoch": first}, "duration": {"nanoseconds": last - first}}
            return {**times, "message_count": self.counts.total()}

        topics = [{"topic_metadata": t, "message_count": self.counts[t["name"]]} for _, t in self._channels.values()]
        information = {
            "version": METADATA_VERSION,
            "storage_identifier": "mcap",
            **extent(),
            "topics_with_message_count": topics,
            "compression_format": "",  # MCAP compresses its own chunks
            "compression_mode": "",
            "relative_file_paths": [name],
            "files": [{"path": name, **extent()}],
        }
        return {"rosbag2_bagfile_information": information}


def check_output(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuses a place for a bag if writing there would destroy anything but a bag that may be overwritten."""
    if not path.exists():
        return
    if any(source.resolve().is_relative_to(path.resolve()) for source in inputs):
        raise PointsightError(f"{path} is or holds the input; choose another output")
    held = list(path.iterdir()) if path.is_dir() else None
    if held is None or not all(
        file.is_file() and (file.name == METADATA or file.suffix in BAG_SUFFIXES) for file in held
    ):
        raise PointsightError(f"{path} exists and is not just a bag's folder, so it is never replaced; choose another")
    if held and not (path / METADATA).exists():  # loose recordings, as far as anyone can tell
        raise PointsightError(f"{path} exists and has no {METADATA}, so it is never replaced; choose another output")
    if held and not overwrite:
        raise PointsightError(f"{path} exists; choose another output, or replace it with --overwrite")


def _qos(latched: bool) -> str:
    """Reliable, and transient local or volatile, in Humble's numbers."""
    deadline, lifespan, lease = ({"sec": 9223372036, "nsec": 854775807} for _ in range(3))  # rmw's "infinite"
    profile = {"history": 1, "depth": 10, "reliability": 1, "durability": 1 if latched else 2, "deadline": deadline}
    profile |= {"lifespan": lifespan, "liveliness": 1, "liveliness_lease_duration": lease}
    return yaml.safe_dump([profile | {"avoid_ros_namespace_conventions": False}], sort_keys=False).strip()
