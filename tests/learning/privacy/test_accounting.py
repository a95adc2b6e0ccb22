import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airswarm.learning.privacy.accounting import epsilon_spent, gaussian_epsilon, gaussian_z
from airswarm.learning.privacy.keyholder import Refused, open_channel
from airswarm.learning.privacy.ledger import PrivacyLedger
from airswarm.learning.privacy.location import planar_laplace, planar_laplace_sd_m
from airswarm.learning.privacy.settings import NO_PRIVACY, PrivacySettings
from airswarm.learning.privacy.statement import caveats, describe


def channel_of(privacy, share=1.0, releases=10, **terms):
    return open_channel(privacy, name="a", seed=0, size=4, clip=1, cohort=10, releases=releases, share=share, **terms)[
        0
    ]


@pytest.mark.parametrize(("epsilon", "z"), [(0.1, 30.7496), (0.5, 7.0318), (1, 3.7306), (2, 1.9938), (8, 0.6002)])
def test_noise_matches_balle_and_wangs_code(epsilon, z):
    assert gaussian_z(epsilon, 1e-5) == pytest.approx(z, abs=1e-4)


@pytest.mark.parametrize(("z", "rounds", "epsilon"), [(1, 1, 4.38), (5, 100, 10.00)])
def test_composition_matches_googles_loss_distribution_accountant(z, rounds, epsilon):
    assert gaussian_epsilon(z / rounds**0.5, 1e-5) == pytest.approx(epsilon, abs=0.005)


@given(st.floats(1e-3, 1e4), st.floats(1e-15, 0.1))
def test_every_allowed_budget_comes_back_from_its_noise(epsilon, delta):
    assert gaussian_epsilon(gaussian_z(epsilon, delta), delta) == pytest.approx(epsilon, rel=1e-6)


def test_laplace_budgets_add():
    assert epsilon_spent(PrivacySettings(epsilon=2, noise="laplace"), 0.25) == 0.5


@pytest.mark.parametrize("noise", ["shared", "local", "laplace"])
def test_a_device_ends_at_its_total_over_all_channels_and_cannot_go_on(noise):
    privacy = PrivacySettings(epsilon=3, noise=noise, simulate_crypto=True)
    model, cells = channel_of(privacy, 0.7, releases=10), channel_of(privacy, 0.3, releases=2)
    ledger = PrivacyLedger(privacy, 3)
    for _ in range(10):
        ledger.charge(model, np.array([0, 1]))
    for _ in range(2):
        ledger.charge(cells, np.array([0]))
    assert [ledger.epsilon([device]) for device in range(3)] == pytest.approx([3, epsilon_spent(privacy, 0.7), 0])
    assert epsilon_spent(privacy, 0.07) < epsilon_spent(privacy, 0.7) < 3
    assert ledger.can_release(model, np.arange(3)).tolist() == [False, True, True]
    before = ledger.used.copy()
    with pytest.raises(Refused, match="device 0"):
        ledger.charge(model, np.array([2, 0]))
    assert (ledger.used == before).all()


def test_no_noise_claims_no_epsilon():
    assert PrivacyLedger(NO_PRIVACY, 1).epsilon() is None
    assert channel_of(PrivacySettings(simulate_crypto=True), share=None).cost == 0


def test_planar_laplace_has_its_published_radii_in_every_direction():
    epsilon = np.log(4) / 200
    moved = planar_laplace(np.full((200_000, 2), 50.0), epsilon, np.random.default_rng(0)) - 50
    radius = np.hypot(*moved.T)
    assert [radius.mean(), *np.quantile(radius, [0.5, 0.95])] == pytest.approx([288.5, 242.1, 684.4], rel=0.01)
    assert moved.std(0) == pytest.approx(planar_laplace_sd_m(epsilon), rel=0.01)
    sectors = np.histogram(np.arctan2(*moved.T), 16)[0]  # noise on each axis apart would favour the axes
    assert sectors.std() / sectors.mean() < 0.02


@pytest.mark.parametrize(
    ("changes", "protections", "exposure"),
    [
        ({}, 2, ""),
        ({"epsilon": None}, 1, "nothing bounds what their sums reveal"),
        ({"encryption": "none"}, 1, "ε does not hold against it"),
        ({"encryption": "none", "noise": "local"}, 1, ""),
        ({"encryption": "none", "epsilon": None}, 0, "reads the updates one by one."),
    ],
)
def test_the_statement_owns_up_to_what_is_exposed(changes, protections, exposure):
    protected, exposed = describe(channel_of(PrivacySettings(simulate_crypto=True, **changes)), "the updates")
    assert len(protected) == protections
    assert exposure in " ".join(exposed) and bool(exposure) == bool(exposed)


@pytest.mark.parametrize(
    ("terms", "seeded", "collusion"),
    [({}, True, True), ({"secret": True}, False, True), ({"share": None}, False, False)],
)
def test_the_caveats_name_a_seed_and_collusion_only_where_they_matter(terms, seeded, collusion):
    text = " ".join(caveats([channel_of(PrivacySettings(simulate_crypto=True), **terms)]))
    assert ("seed" in text, "collude" in text) == (seeded, collusion)
