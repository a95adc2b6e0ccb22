"""Missions for DJI aircraft, as the table that Litchi's Mission Hub imports."""

import numpy as np
import pandas as pd

from airswarm.agents.missions.mission import Mission

_NONE = -1
_ACTIONS = 15


def litchi_table(mission: Mission) -> pd.DataFrame:
    """A row for each waypoint, in the columns of Litchi's own export. Turns are sharp, to keep to the legs."""
    east, north = np.diff(mission.xy, axis=0, append=mission.xy[-1:]).T
    actions = {
        f"action{part}{number}": value
        for number in range(1, _ACTIONS + 1)
        for part, value in (("type", _NONE), ("param", 0))
    }
    return pd.DataFrame(
        {
            "latitude": mission.lat,
            "longitude": mission.lon,
            "altitude(m)": mission.height_m,
            "heading(deg)": np.round(np.degrees(np.arctan2(east, north))).astype(int) % 360,
            "curvesize(m)": 0.2,
            **dict.fromkeys(["rotationdir", "gimbalmode", "gimbalpitchangle"], 0),
            **actions,
            "altitudemode": 0,  # above the take-off point
            "speed(m/s)": mission.speed_m_s,
            **dict.fromkeys(["poi_latitude", "poi_longitude", "poi_altitude(m)", "poi_altitudemode"], 0),
            **dict.fromkeys(["photo_timeinterval", "photo_distinterval"], _NONE),
        }
    )
