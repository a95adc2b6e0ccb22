"""Where the agents' private records live and their jobs run: in this process or in Ray actors."""

from airswarm.simulator.hosts.host import AgentError
from airswarm.simulator.hosts.hosts import Hosts
from airswarm.simulator.hosts.placement import Actors

__all__ = ["Actors", "AgentError", "Hosts"]
