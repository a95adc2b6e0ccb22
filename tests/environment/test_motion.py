import numpy as np

from airswarm.environment.motion import is_moving


def test_a_wandering_fix_is_still_and_a_climb_is_not():
    positions = np.array([[0, 0, 2], [0, 0, 2], [30, -15, np.nan], [0, 0, 90], [500, 0, 2]])
    assert is_moving(["mast", "drone", "mast", "drone", "once"], positions).tolist() == [0, 1, 0, 1, 0]
