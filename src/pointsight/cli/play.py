"""`pointsight play`."""

import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pointsight.cli.console import console, errors, progress
from pointsight.cli.options import Config, Overrides, Preset
from pointsight.errors import PointsightError

if TYPE_CHECKING:
    from pointsight.ros.player import Player


def play(
    bag: Annotated[Path, Argument(help="A bag, or anything else that `run` reads.")],
    rate: Annotated[float, Option(min=0, help="Times the recorded speed; 0 is as fast as possible.")] = 1.0,
    loop: Annotated[bool, Option("--loop", help="Start again at the end.")] = False,
    step: Annotated[bool, Option("--step", help="Hold each cloud until the node has answered the last.")] = False,
    timeout: Annotated[float, Option(min=0, help="Seconds to wait for each answer.")] = 5.0,
    wait: Annotated[float, Option(min=0, help="Seconds to wait for the node to appear.")] = 3.0,
    to: Annotated[str, Option(help="Publish the cloud or depth image under this name.")] = "",
    into: Annotated[str, Option(metavar="NAMESPACE", help="Publish the inputs where a node there listens.")] = "",
    preset: Preset = "street",
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Publish a recording and /clock.

    Give it the node's settings, above all its preset and topics.
    """
    from pointsight.io.recording import open_recording
    from pointsight.io.topics import first_few
    from pointsight.runtime.settings import load_settings

    try:
        from pointsight.ros.player import Player
    except ImportError as error:
        raise PointsightError(f"playing needs ROS 2 ({error}): source it, or run `make ros` in a clone") from None

    settings = load_settings(preset, config, overrides or ())
    with (
        open_recording(bag) as recording,
        Player(recording, settings, to=to, into=into, timeout=timeout if step else None) as player,
    ):
        if names := first_few(player.skipped):
            errors.print(f"warning: skipping {names}: a type is not installed, or a name is not valid", style="yellow")
        try:
            _play(player, rate, loop, wait)
        except KeyboardInterrupt:  # which is how a loop ends
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # `ros2 launch` repeats the terminal's signal
        for loss in recording.losses:
            errors.print(f"warning: {loss}", style="yellow")
    clouds = player.answered + player.unanswered
    console.print(
        f"Played {player.sent} messages" + (f"; {player.answered} of {clouds} clouds answered" if step else "")
    )
    if player.unanswered:
        raise PointsightError(f"no answer came in {timeout:g} s: is a node active, and listening to {player.topic}?")


def _play(player: "Player", rate: float, loop: bool, wait: float) -> None:
    with progress() as bar:
        task = bar.add_task("waiting for the node", total=None)
        player.wait_for_node(wait)
        while True:
            bar.reset(task, description="playing", total=player.expected)
            for _ in player.play(rate):
                bar.advance(task)
            if not loop:
                return
            time.sleep(0.1)  # or the first cloud would displace the last
