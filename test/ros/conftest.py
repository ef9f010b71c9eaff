"""Real rclpy over real DDS, on loopback, in a domain of the tests' own."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


class Probe:
    """A node that publishes and listens, and starts the processes under test."""

    def __init__(self, node, folder):
        from rclpy.executors import SingleThreadedExecutor

        self.node, self.folder = node, folder
        self.executor = SingleThreadedExecutor(context=node.context)
        self.executor.add_node(node)
        self.heard = defaultdict(list)
        self.logs = {}

    def start(self, *command, **environment):
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would children
        path = self.folder / f"{len(self.logs)}.log"
        with path.open("w") as log:
            options = {"stdout": log, "stderr": log, "env": os.environ | environment, "start_new_session": True}
            process = subprocess.Popen([str(part) for part in command], **options)
        self.logs[process] = path
        return process

    def start_node(self, *parameters):
        arguments = [part for parameter in parameters for part in ("-p", parameter)]
        return self.start(sys.executable, ROOT / "scripts" / "perception_node", "--ros-args", *arguments)

    def interrupt(self, process):
        """Ctrl-C, which a terminal sends to the whole group. Gives the exit status and the log."""
        os.killpg(process.pid, signal.SIGINT)
        return process.wait(30), self.logs[process].read_text()

    def listen(self, topic, type_name, latched=False):
        from pointsight.io.messages.types import deserialize
        from pointsight.ros.interfaces import message_class, reliable

        def keep(raw):
            self.heard[topic].append(deserialize(raw, type_name))

        self.node.create_subscription(message_class(type_name), topic, keep, reliable(100, latched=latched), raw=True)

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "\n".join(path.read_text() for path in self.logs.values())
            self.executor.spin_once(timeout_sec=0.05)
        return value

    def call(self, service, name, **fields):
        client = self.node.create_client(service, name if name.startswith("/") else f"/perception/pointsight/{name}")
        self.until(client.service_is_ready)
        reply = client.call_async(service.Request(**fields))
        self.until(reply.done, 300)  # configuring may have to compile the kernels
        return reply.result()

    def close(self):
        for process in self.logs:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(30)
        self.executor.shutdown()
        self.node.destroy_node()


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    rclpy, *_ = map(pytest.importorskip, ("rclpy", "tf2_msgs", "vision_msgs"))
    from rclpy.signals import SignalHandlerOptions

    folder = tmp_path_factory.mktemp("ros")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ROS_STATIC_PEERS", "ROS_DISCOVERY", "FASTDDS_", "FASTRTPS_", "CYCLONEDDS_")):
                patch.delenv(name)
        patch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        if os.environ.get("ROS_DISTRO") == "humble":
            patch.setenv("ROS_LOCALHOST_ONLY", "1")
        patch.setenv("ROS_DOMAIN_ID", str(80 + os.getpid() % 20))
        patch.setenv("ROS_LOG_DIR", str(folder))
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        probe = Probe(rclpy.create_node("probe", context=context), folder)
        yield probe
        probe.close()
        context.shutdown()


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The prefix that pip installs the package into, from a wheel."""
    source, prefix = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("prefix")
    for name in ("config", "launch", "resource", "scripts", "src"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("package.xml", "pyproject.toml", "setup.py"):
        shutil.copy(ROOT / name, source)
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--ignore-installed", "--quiet"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "--prefix", prefix, source], check=True)
    return prefix
