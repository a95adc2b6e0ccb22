"""Planners choose where UAVs go. They see only a `view.View`; the fleet holds what they ask for to the rules."""

PLANNERS = {
    "informative": "airswarm.agents.planners.informative:Informative",
    "greedy": "airswarm.agents.planners.greedy:Greedy",
    "profile": "airswarm.agents.planners.simple:Profile",
    "lawnmower": "airswarm.agents.planners.lawnmower:Lawnmower",
    "random": "airswarm.agents.planners.simple:RandomWalk",
}
