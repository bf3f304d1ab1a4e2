import numpy as np
import pytest
from filterpy.common import van_loan_discretization
from filterpy.kalman import KalmanFilter

from percept.core.entities import kalman

WANDER = np.array([0.02, 0.01, 0.03, 0.04])


def covariance(state, row):
    variance, both, rate_variance = (np.diag(plane[row]) for plane in state[2:])
    return np.block([[variance, both], [both, rate_variance]])


def reference_step(reference, dt, measured, noise):
    """filterpy discretises the continuous model itself, so the closed form is checked too."""
    x = reference.x.ravel()
    size, zero, one = max(x[2], x[3]), np.zeros((4, 4)), np.eye(4)
    swerve = (size + kalman.AGILITY * np.hypot(x[4], x[5])) * kalman.ACCELERATION
    dynamics = np.block([[zero, one], [zero, -one / kalman.MOMENTUM]])
    step, spread = van_loan_discretization(dynamics, np.diag(np.r_[size * WANDER, swerve]), dt)
    reference.predict(F=step, Q=spread)
    if measured is not None:
        reference.update(measured, R=np.diag(noise), H=np.c_[one, zero])


def test_the_batch_equals_one_filterpy_filter_a_track():
    random = np.random.default_rng(1)
    first, speed = random.uniform(0.1, 0.5, (6, 4)), random.normal(0, 0.05, (6, 4)) * [1, 1, 0, 0]
    noise = random.uniform(1e-5, 1e-4, (6, 4))
    state = kalman.start(first, noise)
    references = [KalmanFilter(8, 4) for _ in first]
    for row, reference in enumerate(references):
        reference.x, reference.P = np.r_[first[row], np.zeros(4)], covariance(state, row)
    t = 0.0
    for dt in random.choice([1 / 60, 0.2, 1.0], 40):
        t += dt
        measured = first + speed * t + random.normal(0, 0.003, first.shape)
        rows = np.flatnonzero(random.random(6) < 0.7)
        state = kalman.predict(state, dt, WANDER, [])
        kalman.correct(state, rows, measured[rows], noise[rows])
        for row, reference in enumerate(references):
            reference_step(reference, dt, measured[row] if row in rows else None, noise[row])
            assert state[:2, row].ravel() == pytest.approx(reference.x.ravel(), abs=1e-8)
            assert covariance(state, row) == pytest.approx(reference.P, rel=1e-5, abs=1e-12)


def test_a_standing_thing_stays_put_with_bounded_doubt_for_a_week():
    state = kalman.start(np.array([[0.5, 0.5, 0.1, 0.2]]), np.full((1, 4), 1e-5))
    state[kalman.RATE, 0, 0] = 0.005
    later = kalman.predict(state, 7 * 86400, WANDER, [0])
    assert later[kalman.VALUE] == pytest.approx(state[kalman.VALUE], abs=0.01)
    assert np.sqrt(later[kalman.VARIANCE]).max() < 0.06


def test_corners_undo_measure():
    boxes = np.array([[0.1, 0.2, 0.3, 0.7]])
    assert kalman.measure(boxes, 2.0)[0] == pytest.approx([0.4, 0.45, 0.4, 0.5])
    assert kalman.corners(kalman.measure(boxes, 2.0), 2.0) == pytest.approx(boxes)
