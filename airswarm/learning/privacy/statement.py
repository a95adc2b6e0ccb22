"""In words: what a channel protects, from whom, and what it does not."""

from airswarm.learning.privacy.channel import Channel


def describe(channel: Channel, what: str) -> tuple[list[str], list[str]]:
    """Sentences on what is protected and what is not. `what` is a plural, such as "the phones' model updates"."""
    privacy, subject = channel.privacy, what[0].upper() + what[1:]
    protected, exposed = [], []
    if channel.encrypted:
        how = "simulated" if privacy.simulate_crypto else f"{privacy.key_bits}-bit"
        protected.append(
            f"{subject} are encrypted ({how} Paillier): the server learns only sums over at least "
            f"{channel.minimum} devices, unless it colludes with the key holder."
        )
        if channel.max_weight > 1:
            exposed.append(f"{subject} carry each device's number of samples in the clear.")
    if not channel.cost:
        seen = "their sums" if channel.encrypted else "they"
        exposed.append(f"{subject} carry no noise, so nothing bounds what {seen} reveal.")
    else:
        delta = 0 if privacy.noise == "laplace" else privacy.delta
        budget = f"a device's total of ε = {privacy.epsilon:g}, δ = {delta:g}"
        if privacy.noise == "shared":
            protected.append(f"{subject} are noised within {budget}, against anyone who sees only their sums.")
        else:
            protected.append(f"{subject} are noised within {budget} before they leave it, against everyone.")
    if not channel.encrypted and not (channel.cost and privacy.noise != "shared"):
        partly = ", with only a part of the noise: ε does not hold against it" if channel.cost else ""
        exposed.append(f"The server reads {what} one by one{partly}.")
    return protected, exposed


ALWAYS_EXPOSED = (
    "The server sees which devices take part, and when.",
    "Noise is drawn from the run's seed: it models privacy and does not give it.",
)
