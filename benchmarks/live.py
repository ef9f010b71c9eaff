"""A live node, fed a looping recording by this process: its start-up, rate, latency and memory.

python benchmarks/live.py BAG [--preset street] [--seconds 20] [--nodes 1] [--cold] [--set KEY=VALUE]

Latency is from before a frame is published until the last of its outputs has come back, with every output subscribed.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Annotated

import numpy as np
import rclpy
import typer
from rclpy.executors import SingleThreadedExecutor

from pointsight.io.messages.markers import MARKERS
from pointsight.io.messages.types import TF, stamp_of
from pointsight.io.recording import open_recording
from pointsight.ops.memory import keep_freed_memory
from pointsight.ros.interfaces import init_ros, message_class, reliable
from pointsight.runtime.inputs import Inputs, node_topics
from pointsight.runtime.outputs import outputs_of
from pointsight.runtime.settings import Settings, load_settings

NODE = Path(__file__).parents[1] / "scripts" / "perception_node"
MOST_MESSAGES = 1000
SETTLED = 60.0  # seconds, after which memory should be flat


def recorded(bag: Path, settings: Settings) -> Iterator[tuple[str, str, bytes, int | None]]:
    """The node's topic, the type, the bytes, and for a frame its stamp."""
    with open_recording(bag) as recording:
        inputs = Inputs(recording, settings)
        names = {topic: node_topics(settings, "/perception")[role] for role, topic in inputs.topics.items()}
        for message in islice(recording.messages([*names, "/tf", "/tf_static"]), MOST_MESSAGES):
            stamp = stamp_of(message.decode()) if message.topic == inputs.sensor else None
            yield names.get(message.topic, message.topic), message.type, message.cdr(), stamp


def start_node(namespace: str, parameters: list[str], cleanup: ExitStack) -> subprocess.Popen[bytes]:
    arguments = [part for parameter in parameters for part in ("-p", parameter.replace("=", ":=", 1))]
    node = subprocess.Popen([sys.executable, NODE, "--ros-args", "-r", f"__ns:={namespace}", *arguments])
    cleanup.enter_context(node)
    cleanup.callback(node.terminate)
    return node


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def main(
    bag: Path,
    preset: str = "street",
    seconds: float = 20.0,
    hertz: float = 10.0,
    nodes: Annotated[int, typer.Option(help="The others take the same input, and only compete for the cores.")] = 1,
    cold: Annotated[bool, typer.Option(help="With no compiled kernels.")] = False,
    overrides: Annotated[list[str], typer.Option("--set")] = [],  # noqa: B006
) -> None:
    settings = load_settings(preset, overrides=overrides)
    messages = list(recorded(bag, settings))
    os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_LOCALHOST_ONLY": "1", "ROS_DOMAIN_ID": "73"}
    keep_freed_memory()  # or faulting in each message would take a tenth of a core from the node
    init_ros([])
    probe, executor = rclpy.create_node("benchmark"), SingleThreadedExecutor()
    executor.add_node(probe)
    publishers = {
        topic: probe.create_publisher(
            message_class(kind), topic, reliable(100 if kind == TF else 5, latched="static" in topic)
        )
        for topic, kind in {message[:2] for message in messages}
    }
    sent: dict[int, float] = {}  # when each stamp last was
    latencies: dict[float, float] = {}  # by the time of sending

    def hear(kind: str, raw: bytes) -> None:
        now = time.monotonic()
        seconds, nanoseconds = np.frombuffer(raw, "<u4", 2, 8 if kind == MARKERS else 4).tolist()  # the first header's
        start = sent[seconds * 10**9 + nanoseconds]
        latencies[start] = now - start

    for topic, kind in outputs_of(settings.stages).items():
        probe.create_subscription(
            message_class(kind), f"/perception/{topic}", partial(hear, kind), reliable(5), raw=True
        )
    listener = Thread(target=executor.spin)
    listener.start()

    with ExitStack() as cleanup:
        cleanup.callback(listener.join)
        cleanup.callback(executor.shutdown)
        if cold:
            os.environ["NUMBA_CACHE_DIR"] = cleanup.enter_context(TemporaryDirectory())
        launched = due = time.monotonic()
        node = start_node("/perception", [f"preset={preset}", *overrides], cleanup)
        for number in range(1, nodes):
            shared = [f"{role}={topic}" for role, topic in node_topics(settings, "/perception").items()]
            start_node(f"/other{number}", [f"preset={preset}", *overrides, *shared], cleanup)
        first, times, memory = None, [], []
        for topic, _, raw, stamp in cycle(messages):
            if stamp is not None:
                time.sleep(max((due := due + 1 / hertz) - time.monotonic(), 0))
                sent[stamp] = now = time.monotonic()
                if node.poll() is not None:
                    sys.exit(f"the node ended with status {node.returncode}")
                if first is None and latencies:
                    first = min(start + latency for start, latency in list(latencies.items()))
                if first is not None and now > first + seconds:
                    break
                if first is not None:
                    times.append(now)
                    memory.append(megabytes(node.pid))
            publishers[topic].publish(raw)
        time.sleep(1)

    assert first is not None
    answered = 1e3 * np.array([latencies[start] for start in times if start in latencies])
    print(f"First result: {first - launched:.1f} s after launch")
    print(f"Answered:     {len(answered)} of {len(times)} frames at {hertz:g} Hz")
    print("Latency:      median {:.0f} ms, 95th percentile {:.0f} ms".format(*np.percentile(answered, [50, 95])))
    late = np.array(memory)[np.array(times) >= min(first + SETTLED, times[-1])]
    print(f"Memory:       {late[0]:.0f} MB, and from then on {late.min():.0f} to {late.max():.0f} MB")


if __name__ == "__main__":
    typer.run(main)
