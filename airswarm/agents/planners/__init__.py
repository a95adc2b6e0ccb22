"""Planners choose where UAVs go. They see only a `view.View`; the fleet holds what they ask for to the rules."""

from airswarm.agents.flight.settings import PLANNERS

__all__ = ["PLANNERS"]
