"""The one error that pointsight raises on purpose."""


class PointsightError(Exception):
    """Bad input, settings or installation. The message names the cause and, where there is one, the fix."""
