from itertools import combinations

import gmpy2
import numpy as np
import pytest
from cryptography.exceptions import InvalidTag
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from airswarm.learning.privacy import masks, shamir
from airswarm.learning.privacy.keyholder import Refused, open_channel
from airswarm.learning.privacy.masked_sum import ID_BYTES
from airswarm.learning.privacy.neighbours import degree_and_threshold, ring
from airswarm.learning.privacy.schemes import scheme_of
from airswarm.learning.privacy.settings import PrivacySettings

IDS = np.array([0, 3, 4, 7, 20, 21, 22, 90, 91, 500])


def scheme(cohort=10, size=30, bits=16, **privacy):
    privacy = PrivacySettings(**{"encryption": "masks", "epsilon": None, "min_cohort": 0.6, **privacy})
    terms = {"size": size, "cohort": cohort, "bits": bits, "max_weight": 50}
    return scheme_of(open_channel(privacy, name="test", seed=1, clip=1, releases=1, share=1, **terms)[0])


def inputs_of(masked, ids):
    largest = masked.channel.packing.largest_sum // masked.channel.cohort
    values = np.random.default_rng(0).integers(0, largest, (len(ids), masked.channel.size))
    values[:, 0] = largest
    return dict(zip(ids.tolist(), values, strict=True))


def inbox_of(masked, inputs, *answered):
    graph = ring(IDS, masked.degree, np.random.default_rng(0))
    return masks.converse(inputs, graph, [ids.tolist() for ids in answered], masked.terms)


@given(st.permutations(range(10)), st.lists(st.integers(0, 2), min_size=4, max_size=4), st.sampled_from([2, 16, 32]))
def test_the_sum_is_exact_with_drop_outs_at_every_phase_down_to_the_threshold(order, leaving, bits):
    answered = [np.sort(IDS[order[gone:]]) for gone in np.cumsum(leaving)]
    for simulated in (False, True):
        masked = scheme(bits=bits, simulate_crypto=simulated)
        inputs = inputs_of(masked, answered[2])
        total = masked.add(inputs, answered, 1)
        assert total is None if len(answered[3]) < 6 else total.tolist() == sum(inputs.values()).tolist()


@pytest.mark.parametrize("leaving", [(2, 2, 2, 2), (0, 0, 8, 0), (0, 0, 0, 8), (0, 0, 5, 45)])
def test_a_sparse_graph_gives_the_exact_sum_and_fails_where_its_simulation_does(leaving):
    order = np.random.default_rng(1).permutation(80)
    answered = [np.sort(order[gone:]) for gone in np.cumsum(leaving)]
    real, simulated = (scheme(80, min_cohort=0.9, simulate_crypto=flag) for flag in (False, True))
    inputs = inputs_of(real, answered[2])
    assert real.degree < 40
    for masked in (real, simulated):
        total = masked.add(inputs, answered, 1)
        assert total is None if sum(leaving) > 8 else total.tolist() == sum(inputs.values()).tolist()


def test_below_the_minimum_no_share_is_given_and_the_server_holds_uniform_noise():
    masked = scheme(size=4000)
    inbox = inbox_of(masked, dict.fromkeys(IDS.tolist(), np.zeros(4000, int)), IDS, IDS, IDS[:5], IDS[:5])
    assert not inbox.unmasking and masks.unmasked_sum(inbox, masked.terms) is None
    for seen in (*inbox.inputs.values(), masked.terms.reduced(sum(inbox.inputs.values()))):
        assert stats.kstest(seen / 2**masked.terms.bits, "uniform").pvalue > 1e-9


def test_no_device_is_laid_open_by_an_opened_round():
    """Without its own mask an input still lies under its neighbours', and a late one under its own."""
    masked, terms = scheme(size=4000), scheme(size=4000).terms
    inbox = inbox_of(masked, dict.fromkeys(IDS.tolist(), np.zeros(4000, int)), IDS, IDS, IDS[:7], IDS[:7])
    secrets = {one: shamir.combine({who: held[one] for who, held in inbox.unmasking.items()}) for one in inbox.keys}
    for one, secret in secrets.items():
        public = masks.X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()
        assert (public == inbox.keys[one].masking) == (one not in inbox.inputs)
    for one, seen in inbox.inputs.items():
        rest = terms.reduced(seen - masks._expand(secrets[one], terms))
        assert stats.kstest(rest / 2**terms.bits, "uniform").pvalue > 1e-9


def test_a_device_answers_once_and_reads_only_its_own_shares():
    terms = masks.Terms(size=1, bits=8, threshold=2, minimum=2)
    devices = [masks.Participant(one, terms) for one in range(3)]
    shares = [own.share({i: its.keys for i, its in enumerate(devices) if its is not own}) for own in devices]
    with pytest.raises(InvalidTag):
        devices[0].mask(np.zeros(1), {1: shares[1][2]})
    with pytest.raises(Refused, match="too few neighbours"):
        devices[0].mask(np.zeros(1), {})
    devices[0].mask(np.zeros(1), {1: shares[1][0], 2: shares[2][0]})
    assert len(devices[0].unmask({0, 1, 2})) == 3
    assert devices[0].unmask({0, 1}) == {}


def test_the_bytes_charged_are_those_of_the_real_messages():
    masked = scheme()
    inbox = inbox_of(masked, inputs_of(masked, IDS), IDS, IDS, IDS, IDS)
    shares, unmasking = (sum(ID_BYTES + len(part) for part in sent[0].values()) for sent in inbox[1::2])
    real = [len(b"".join(inbox.keys[0])), shares, -(-30 * masked.terms.bits // 8), unmasking]
    assert [phase.up_bytes for phase in masked.phases(10)] == real
    assert inbox.inputs[0].max() < 2**masked.terms.bits


def test_any_threshold_of_shares_gives_the_secret_and_fewer_do_not():
    assert gmpy2.next_prime(2**256) == shamir.PRIME
    for secret in (bytes(32), b"\xff" * 32):
        shares = shamir.split(secret, [0, 1, 5, 9, 70_000], 3)
        for count in (2, 3, 4):
            found = {shamir.combine(dict(some)) for some in combinations(shares.items(), count)}
            assert found == {secret} if count >= 3 else secret not in found


def test_neighbours_are_mutual_and_grow_with_the_logarithm_of_the_cohort():
    degrees = [degree_and_threshold(cohort, round(0.7 * cohort))[0] for cohort in (20, 1000, 100_000)]
    assert degrees[0] == 19 and 40 < degrees[1] < degrees[2] < 120
    graph = ring(np.arange(30), 6, np.random.default_rng(0))
    assert all(len(set(others)) == 6 and all(one in graph[other] for other in others) for one, others in graph.items())
