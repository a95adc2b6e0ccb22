format: 1
title: The phone paper's experiments
description: Crowd sensing with federated learning and location privacy, on simulated phones and Beijing's stations
parts:
  learning-rate: &phones
    title: Learning rate
    claim: >-
      The paper finds 0.001 better than 0.01 and 0.0001 for one pollutant. Here phones predict their PM2.5 five minutes
      ahead, with ε = 4 and ten rounds. Persistence predicts no change.
    measure: learning
    scenario: crowd
    set: &single
      phones.share: none
      privacy.simulate_crypto: true
      learning.pollutants.references: false
      learning.pollutants.targets: [pm25]
    factor: learning rate
    cases:
      "0.0001": {learning.pollutants.learning_rate: 0.0001}
      "0.001": {learning.pollutants.learning_rate: 0.001}
      "0.01": {learning.pollutants.learning_rate: 0.01}
      "0.15": {}
      "1": {learning.pollutants.learning_rate: 1}
    baseline: {learning rate: "0.001"}
    metrics: &errors
      of_persistence: RMSE over persistence's
      learning.pollutants.targets.pm25.rmse: RMSE, µg/m³
      learning.pollutants.targets.pm25.mae: MAE, µg/m³
    quick:
      seeds: 4
      set: {phones.count: 300, tick_s: 20}
    full: {seeds: 20}

  budget:
    <<: *phones
    title: Privacy budget
    claim: >-
      The paper's Table 2 has four pollutants predicted jointly, and a loss of 5 to 15% as ε falls from 1 to 0.1. Here
      ε is a phone's total over all rounds, with δ = 0.00001, and the noise follows from it.
    reported:
      - {ε: 1, Noise σ: 0.1, Loss: 5%}
      - {ε: 0.5, Noise σ: 0.2, Loss: 10%}
      - {ε: 0.1, Noise σ: 0.5, Loss: 15%}
    set: &joint
      <<: *single
      learning.pollutants.targets: [pm25, no2, so2, o3]
    factor: ε
    cases:
      none: {privacy.epsilon: null}
      "4": {}
      "1": {privacy.epsilon: 1}
      "0.5": {privacy.epsilon: 0.5}
      "0.1": {privacy.epsilon: 0.1}
    baseline: {ε: none}
    metrics: &joint-errors
      of_persistence: RMSE over persistence's
      learning.pollutants.rmse: RMSE, µg/m³

  centralised:
    <<: *phones
    title: Federated against centralised
    claim: >-
      The paper finds federated learning slightly worse than centralised. Here the same network is trained on PM2.5 by
      rounds without noise, on the pooled readings, and on each phone alone.
    set: {<<: *single, learning.pollutants.references: true, privacy.epsilon: null}
    cases: {}
    by: [model]
    baseline: {model: Centralised}
    metrics: {rmse: "RMSE, µg/m³"}

  hours-and-regions:
    <<: *phones
    title: Peak hours and regions
    claim: >-
      The paper finds that the error differs between peak and off-peak hours and between two regions. Here the runs
      start at 08:00 and 13:00, in a centre with heavy traffic and in a suburb with little traffic and one stack.
    factor: case
    cases:
      Centre, peak: {start: "2025-04-15 08:00", city.vehicles_h: 5000}
      Centre, off-peak: {start: "2025-04-15 13:00", city.vehicles_h: 5000}
      Suburb, peak: &suburb {start: "2025-04-15 08:00", city.vehicles_h: 500, sources: "[{kind: stack}]"}
      Suburb, off-peak: {<<: *suburb, start: "2025-04-15 13:00"}
    baseline: {case: "Centre, peak"}
    metrics:
      learning.pollutants.rmse: RMSE, µg/m³
      of_persistence: RMSE over persistence's

  algorithms:
    <<: *phones
    title: FedAvg, FedProx and noise
    claim: The paper finds FedAvg with noise better than FedProx, and gives no figures. FedProx's μ is 0.01 unless stated.
    set: *joint
    factor: algorithm
    cases:
      FedAvg: {privacy.epsilon: null}
      FedProx: {privacy.epsilon: null, learning.pollutants.algorithm: fedprox}
      FedProx, μ 1: {privacy.epsilon: null, learning.pollutants.algorithm: fedprox, learning.pollutants.mu: 1}
      FedAvg, ε 4: {}
      FedProx, ε 4: {learning.pollutants.algorithm: fedprox}
    baseline: {algorithm: FedProx}
    metrics: *joint-errors

  ppasi:
    title: PPASI against location noise
    claim: >-
      The paper proposes PPASI for maps from blurred positions, and does not score it. Here four methods map the same
      readings at street level, with reports moved by the stated distance on average.
    measure: mappers
    scenario: crowd
    set:
      learning.pollutants: null
      phones.share: fuzzed
      map.method: ppasi
      map.pollutants: [pm25]
      scoring.baselines: [idw, kriging, mean]
      scoring.checkpoints: 0
    factor: fuzz_m
    cases:
      "0": {phones.share: exact}
      "100": {phones.fuzz_m: 100}
      "290": {phones.fuzz_m: 290}
      "600": {phones.fuzz_m: 600}
    by: [method]
    baseline: {method: ppasi}
    metrics: {rmse: "Map error, µg/m³"}
    quick:
      seeds: 3
      set: {phones.count: 300, duration_min: 30, tick_s: 20, area.cell_m: 100}
    full: {seeds: 20}

  correlations:
    title: Correlations in the simulated air
    claim: >-
      The paper has 0.75 between PM2.5 and NO₂, and −0.40 between PM2.5 and O₃, in 10,000 samples. These are 10,000
      hourly means of the simulated air, so they describe our world and do not test the paper.
    measure: correlations
    scenario: crowd
    by: [pair]
    metrics: {correlation: Correlation}

  beijing-correlations: &beijing
    title: Correlations in Beijing
    claim: The same over the hourly readings of 12 stations from 2013 to 2017.
    measure: joint_forecast
    files: [beijing/PRSA*.csv]
    set: {federated: true, agencies: 3, encryption: none}
    by: [pair]
    metrics: {correlation: Correlation}
    quick:
      seeds: 1
      set: {since: "2016-03-01", test_from: "2017-01-01", effort: 0.5}
    full:
      seeds: 3
      set: {test_from: "2016-03-01"}

  table-3:
    <<: *beijing
    title: Table 3, four pollutants in Beijing
    claim: >-
      The paper names neither its station, its period, its horizon nor its units. Here 12 stations of three agencies
      train the GC-LSTM by federated rounds and predict an hour ahead, in µg/m³. The quick size tests on January and
      February 2017, and the full size on the last year.
    reported:
      - {Pollutant: PM2.5, RMSE: 15.0, MAE: 10.5, R²: 0.82}
      - {Pollutant: NO₂, RMSE: 10.2, MAE: 7.8, R²: 0.87}
      - {Pollutant: SO₂, RMSE: 8.5, MAE: 6.5, R²: 0.9}
      - {Pollutant: O₃, RMSE: 7.3, MAE: 5.8, R²: 0.93}
    by: [pollutant]
    metrics: {rmse: RMSE, mae: MAE, r2: R², persistence: Persistence's RMSE}

  beijing-hours-and-regions:
    <<: *beijing
    title: Peak hours and regions in Beijing
    claim: >-
      That model's error in PM2.5. Peak hours are 07:00 to 09:00 and 17:00 to 19:00, and central stations lie within
      15 km of the network's middle.
    by: [subset]
    metrics: {pm25_rmse: "RMSE, µg/m³", pm25_persistence: "Persistence's RMSE, µg/m³"}
