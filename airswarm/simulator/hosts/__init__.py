"""Where the agents' private records live and their jobs run: in this process or in Ray actors."""

from airswarm.simulator.hosts.host import AgentError
from airswarm.simulator.hosts.hosts import Actors, Hosts

__all__ = ["Actors", "AgentError", "Hosts"]
