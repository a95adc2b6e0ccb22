"""In words: what the sums of a federated map show, and to whom."""

from airswarm.learning.mapping.federated.agreement import Charter
from airswarm.learning.mapping.federated.field import ACROSS


def what_sums_reveal(charter: Charter, owner: str) -> list[str]:
    """`owner` is what one is called, such as "swarm"."""
    sentences = [
        f"Each {owner}'s candidate sources have rows of their own in a sum, so the server reads them one by one: their "
        f"places, heights, rates and timing, and how sure the {owner} is. They show which plumes it crossed, and some "
        f"lie straight upwind of a single high reading. Those that are tried go to every {owner}.",
        f"The sums show which cells ({charter.size_m / ACROSS:.3g} m wide, in up to 6 layers) hold readings, and for "
        "each cell their weight, their mean time and their mean difference from the map. That is the tracks at this "
        "resolution, and a cell with one reading gives its time and nearly its value. The summed gradients and "
        "matrices depend on the exact positions, and may give away more.",
        "The sums have entries for each instrument, which hide it among no others: its number of readings, whether "
        "it moves, its level in clean air, its gain or offset, and its part of the matrix.",
    ]
    if charter.owners == 2:
        sentences.append(
            f"There are only two {owner}s. Either can subtract its own part from what is published, and so learn "
            "about the other's alone; where only one of them measured, a sum is that one's."
        )
    else:
        sentences.append(
            f"Where only one {owner} measured, a sum is that one's. So is the difference between two rounds on the "
            "same vector, if it missed one of them."
        )
    return sentences
