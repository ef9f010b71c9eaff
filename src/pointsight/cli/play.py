"""`pointsight play`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pointsight.cli.console import console, errors, progress
from pointsight.cli.options import Config, Overrides, Preset
from pointsight.errors import PointsightError


def play(
    bag: Annotated[Path, Argument(help="A bag, or anything else that `run` reads.")],
    rate: Annotated[float, Option(min=0, help="Times the recorded speed; 0 is as fast as possible.")] = 1.0,
    loop: Annotated[bool, Option("--loop", help="Start again at the end.")] = False,
    step: Annotated[bool, Option("--step", help="Hold each cloud until the node has answered the last.")] = False,
    timeout: Annotated[float, Option(min=0, help="Seconds to wait for each answer.")] = 5.0,
    wait: Annotated[float, Option(min=0, help="Seconds to wait for the node to appear.")] = 3.0,
    to: Annotated[str, Option(help="Publish the cloud under this name.")] = "",
    preset: Preset = "street",
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Publish a recording and /clock.

    Give it the node's settings, if they set `points` or `tf_timeout`.
    """
    from pointsight.io.recording import open_recording
    from pointsight.runtime.settings import load_settings

    try:
        from pointsight.ros.player import Player
    except ImportError as error:
        raise PointsightError(f"playing needs ROS 2 ({error}): source it, or run `make ros` in a clone") from None

    with (
        open_recording(bag) as recording,
        Player(
            recording, load_settings(preset, config, overrides or ()), to=to, timeout=timeout if step else None
        ) as player,
        progress() as bar,
    ):
        if player.unknown:
            errors.print(f"warning: no message package is installed for {', '.join(player.unknown)}", style="yellow")
        task = bar.add_task("waiting for the node", total=None)
        player.wait_for_node(wait)
        while True:
            bar.reset(task, description="playing", total=player.expected)
            for _ in player.play(rate):
                bar.advance(task)
            if not loop:
                break
            time.sleep(0.1)  # or the first cloud would displace the last
        for loss in recording.losses:
            errors.print(f"warning: {loss}", style="yellow")
    console.print(f"Played {player.sent} messages" + (f"; {player.answered} of {player.clouds} clouds answered" * step))
    if step and player.answered < player.clouds:
        raise PointsightError(
            f"no answer in {timeout:g} s to {player.clouds - player.answered} clouds on {player.topic}"
        )
