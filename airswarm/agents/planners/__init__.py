"""Planners choose where UAVs go. They see only a `view.View`; the fleet holds what they ask for to the rules."""

PLANNERS = {
    "lawnmower": "airswarm.agents.planners.lawnmower:Lawnmower",
    "random": "airswarm.agents.planners.simple:RandomWalk",
}
