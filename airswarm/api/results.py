"""Open a result folder. Results that are loaded through here show their report in a notebook."""

from airswarm.results.run import load_results

__all__ = ["load_results"]
