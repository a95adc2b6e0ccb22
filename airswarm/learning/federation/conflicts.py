"""Choices for a task's rounds that cannot work together, each with its reason."""

from airswarm.learning.federation.settings import RoundSettings
from airswarm.learning.privacy.settings import PrivacySettings


def conflict(settings: RoundSettings, privacy: PrivacySettings, noised: bool) -> str | None:
    """Why such rounds cannot be held, if they cannot. `noised` is whether the task spends privacy budget."""
    rule, protocol, encryption = settings.aggregation, settings.protocol, privacy.encryption
    if rule != "mean" and encryption != "none":
        return (
            f"the aggregation '{rule}' compares single updates, and privacy.encryption: {encryption} lets the server "
            "read only their sum. Set privacy.encryption=none, or keep the mean"
        )
    if rule != "mean" and noised and privacy.epsilon is not None and privacy.noise == "shared":
        return (
            f"the aggregation '{rule}' would void ε: under privacy.noise: shared, only a sum carries enough noise. "
            "Set privacy.noise=local or privacy.epsilon=null"
        )
    if rule != "mean" and protocol == "hierarchical":
        return (
            f"the aggregation '{rule}' compares single updates, and under the hierarchical protocol leaders pass on "
            "only sums. Choose another protocol, or keep the mean"
        )
    if protocol != "synchronous" and encryption not in ("paillier", "none"):
        return (
            f"privacy.encryption: {encryption} runs its phases between the server and one cohort that is fixed at the "
            f"start of a round, which the protocol '{protocol}' does not do. Set privacy.encryption=paillier, whose "
            "ciphertexts anyone can add at any time, or protocol: synchronous"
        )
    return None
