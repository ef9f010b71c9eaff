"""Constant-velocity Kalman filters in the ground plane, many at once. A state is x, y, vx, vy."""

import numpy as np

from pointsight.geometry.arrays import Floats

ACCELERATION = 3.0  # m/s², as a standard deviation
OUTLIER = 12.0  # a squared Mahalanobis distance in the plane that 1 in 400 exceeds


def predict(state: Floats, covariance: Floats, seconds: float, acceleration: float) -> tuple[Floats, Floats]:
    step = np.eye(4) + np.eye(4, k=2) * seconds
    push = np.kron([[seconds**2 / 2], [seconds]], np.eye(2)) * acceleration
    return state @ step.T, step @ covariance @ step.T + push @ push.T


def correct(state: Floats, covariance: Floats, measured: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Takes in measured states (N, 4) with covariances (N, 4, 4)."""
    error, covariance, noise = measured - state, covariance.copy(), noise.copy()
    for part in (slice(0, 2), slice(2, 4)):
        # One of the two is wrong by more than it admits. Doubting both lets a second such measurement win.
        far = mahalanobis(error[:, part], (covariance + noise)[:, part, part]) > OUTLIER
        excess = error[far, part, None] * error[far, None, part]
        covariance[far, part, part] += excess / 4
        noise[far, part, part] += excess / 2
    gain = covariance @ np.linalg.inv(covariance + noise)
    covariance -= gain @ covariance
    return state + (gain @ error[:, :, None])[:, :, 0], (covariance + covariance.transpose(0, 2, 1)) / 2


def mahalanobis(error: Floats, covariance: Floats) -> Floats:
    """Squared, for errors (N, D)."""
    return (error * np.linalg.solve(covariance, error[:, :, None])[:, :, 0]).sum(1)
