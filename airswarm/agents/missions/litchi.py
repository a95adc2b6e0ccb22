"""Missions for DJI aircraft, as the table that Litchi's Mission Hub imports."""

import numpy as np
import pandas as pd

from airswarm.agents.missions.mission import Mission

_NONE, _STAY = -1, 0
_ACTIONS = 15
_LONGEST_STAY_MS = 32_000


def litchi_table(mission: Mission) -> pd.DataFrame:
    """A row for each waypoint, in the columns of Litchi's own export. Turns are sharp, to keep to the legs."""
    actions: dict[str, np.ndarray] = {}
    for number in range(_ACTIONS):
        stay_ms = np.round(1000 * mission.dwell_s - number * _LONGEST_STAY_MS).clip(0, _LONGEST_STAY_MS).astype(int)
        actions |= {f"actiontype{number + 1}": np.where(stay_ms, _STAY, _NONE), f"actionparam{number + 1}": stay_ms}
    return pd.DataFrame(
        {
            "latitude": mission.lat,
            "longitude": mission.lon,
            "altitude(m)": mission.height_m,
            "heading(deg)": mission.heading_deg,
            "curvesize(m)": 0.2,
            **dict.fromkeys(["rotationdir", "gimbalmode", "gimbalpitchangle"], 0),
            **actions,
            "altitudemode": 0,  # above the take-off point
            "speed(m/s)": mission.speed_m_s,
            **dict.fromkeys(["poi_latitude", "poi_longitude", "poi_altitude(m)", "poi_altitudemode"], 0),
            **dict.fromkeys(["photo_timeinterval", "photo_distinterval"], _NONE),
        }
    )
