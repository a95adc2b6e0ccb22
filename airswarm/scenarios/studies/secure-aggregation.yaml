format: 1
title: Masks or Paillier
description: Where each scheme of secure aggregation wins in bytes, joules and time, by cohort, model size and link
parts:
  wide: &part
    title: Over 5 MHz
    claim: >-
      One round of the phones' nowcast, with 4, 128 or 1,024 hidden units. Bytes and joules are for each update that
      arrived, with the model's download and the training, which both schemes share.
    measure: schemes
    scenario: crowd
    set:
      duration_min: 12
      tick_s: 1
      phones.share: none
      phones.offline: 0
      phones.min_charge: 0
      learning.pollutants: "{rounds: 1, horizon_min: 1, deadline_s: 420, references: false}"
      privacy.simulate_crypto: true
    cases:
      10 phones, small model: {phones.count: 10, learning.pollutants.hidden: 4}
      10 phones, middle model: {phones.count: 10, learning.pollutants.hidden: 128}
      10 phones, large model: {phones.count: 10, learning.pollutants.hidden: 1024}
      100 phones, small model: {phones.count: 100, learning.pollutants.hidden: 4}
      100 phones, middle model: {phones.count: 100, learning.pollutants.hidden: 128}
      100 phones, large model: {phones.count: 100, learning.pollutants.hidden: 1024}
      500 phones, small model: {phones.count: 500, learning.pollutants.hidden: 4}
      500 phones, middle model: {phones.count: 500, learning.pollutants.hidden: 128}
      500 phones, large model: {phones.count: 500, learning.pollutants.hidden: 1024}
    by: [scheme]
    baseline: {scheme: Paillier}
    metrics:
      kilobytes: Traffic, kB
      joules: Energy, J
      seconds: Round, s
      opened: Rounds opened, share
    quick: {seeds: 2}
    full: {seeds: 10}

  narrow:
    <<: *part
    title: Over 1 MHz
    quick: {seeds: 2, set: {radio.uplink.bandwidth_mhz: 1}}
    full: {seeds: 10, set: {radio.uplink.bandwidth_mhz: 1}}
