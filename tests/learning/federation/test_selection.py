import numpy as np
import pytest

from airswarm.errors import InputError
from airswarm.learning.federation.rounds import Federation, federate
from airswarm.learning.federation.settings import TaskSettings
from airswarm.learning.federation.statistic import Statistic
from airswarm.learning.privacy.accounting import gaussian_epsilon
from airswarm.learning.privacy.settings import NO_PRIVACY, PrivacySettings

RECORDS = {"device": np.repeat(np.arange(20), np.arange(1, 21))}
COUNT = Statistic(lambda own: [len(own["device"])], size=1, clip=20)
PRIVATE = PrivacySettings(epsilon=2, simulate_crypto=True)


class Favourites:
    def select(self, candidates, places):
        return candidates.device


class MostData:
    def select(self, candidates, places):
        return candidates.device[np.argsort(-candidates.samples)]


class Stubborn:
    def select(self, candidates, places):
        return range(places)


def run(selection, privacy=PRIVATE, **changes):
    return federate(
        COUNT, RECORDS, TaskSettings(rounds=8, cohort=5, clip=20, selection=selection, **changes), privacy, 0
    )


@pytest.mark.parametrize("turns", [None, 2, 3])
@pytest.mark.parametrize("selection", ["least_asked", "random", "energy_aware", f"{__name__}:Favourites"])
def test_the_stated_epsilon_is_that_of_the_busiest_device_under_any_policy(monkeypatch, selection, turns):
    cohorts, invite = [], Federation.invite
    monkeypatch.setattr(
        Federation, "invite", lambda *given, **named: cohorts.append(invite(*given, **named)) or cohorts[-1]
    )
    federation = run(selection, turns=turns)
    releases, channel = np.bincount(np.concatenate(cohorts)).max(), federation.channel
    z = channel.noise_sd(channel.minimum - 1) / 20 / np.sqrt(releases)
    assert federation.history[-1].epsilon == pytest.approx(gaussian_epsilon(z, 1e-5))
    assert federation.history[-1].epsilon <= 2


def test_a_policy_sees_sample_counts_only_without_noise():
    assert run(f"{__name__}:MostData", NO_PRIVACY).opened == pytest.approx(sum(n * n for n in range(16, 21)), rel=1e-3)
    with pytest.raises(InputError, match="would leak outside ε"):
        run(f"{__name__}:MostData")


def test_a_policy_cannot_invite_a_device_whose_budget_is_spent():
    with pytest.raises(InputError, match="no privacy budget left"):
        run(f"{__name__}:Stubborn", turns=2)


def test_energy_aware_spares_low_batteries_and_dear_links():
    federation = Federation(COUNT, np.arange(4), TaskSettings(cohort=2, selection="energy_aware"), NO_PRIVACY, 0)
    state = {"stored_wh": np.array([1, 10, 10, np.inf]), "cost_wh": np.array([1, 1, 20, 50])}
    assert federation.invite(1, state=state).tolist() == [1, 3]
