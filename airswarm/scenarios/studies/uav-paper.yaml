format: 1
title: The UAV paper's experiments
description: Federated Learning in the Sky, with rendered photos for Fig. 5 and 6 and its own cities for Table I
parts:
  fig-5: &photos
    title: Fig. 5, accuracy from photos
    claim: >-
      The paper has the federated Dense-MobileNet at 97.13% accuracy, just under the centralised one and above the 3D
      CNN, the 2D CNN and the SVM, on a random split of its own photos. Here all five train on rendered cities and are
      tested on others, in China's six classes. The oracle knows the true extinction, which no camera can better.
    measure: vision_models
    by: [model]
    baseline: {model: 2D CNN}
    metrics:
      accuracy: Right class, share
      rmse: RMSE, µg/m³
      aqi_rmse: RMSE, AQI
    quick:
      seeds: 2
      set: {size: quick}
    full:
      seeds: 5
      set: {size: full}

  fig-6:
    <<: *photos
    title: Fig. 6, energy in joules
    claim: >-
      The paper gives normalised energy: least for the federated model in training, and about half the 2D CNN's in
      monitoring. Here are one drone's joules, from its multiply-adds. Eight drones share the federated training. A
      second of flight takes over 100 J.
    metrics:
      training_j: Training, J
      photo_j: Reading a photo, J

  hangzhou: &forecasts
    title: Table I, Hangzhou
    claim: >-
      The paper has the GC-LSTM's error at about half that of the GRU, the LSTM and AQNet, or less, from two hours on.
      Here the models learn the stations' AQI from January to May 2019 and are tested on June, as there. Its
      “real-time” is taken as one hour ahead.
    reported:
      - {Model: GC-LSTM, Real-time: 3.212, 2 hours: 4.589, 4 hours: 6.357, 6 hours: 9.145}
      - {Model: GRU, Real-time: 4.025, 2 hours: 9.156, 4 hours: 14.892, 6 hours: 22.047}
      - {Model: LSTM, Real-time: 4.217, 2 hours: 9.635, 4 hours: 15.068, 6 hours: 21.624}
      - {Model: AQNet, Real-time: 4.493, 2 hours: 9.264, 4 hours: 17.695, 6 hours: 24.753}
    measure: forecasters
    files: [china_2019/Hangzhou.csv]
    set: {pollutants: aqi, test_from: "2019-06-01", horizons: [1, 2, 4, 6], compare: "lstm,gru,aqnet"}
    by: [model, hours]
    baseline: {model: GC-LSTM}
    metrics: {rmse: "RMSE, AQI"}
    quick:
      seeds: 2
      set: {members: 1}
    full: {seeds: 5}

  guangzhou: &other-city
    <<: *forecasts
    title: Table I, Guangzhou
    claim: ""
    reported: []
    files: [china_2019/Guangzhou.csv]
    quick: null

  shenzhen: {<<: *other-city, title: "Table I, Shenzhen", files: [china_2019/Shenzhen.csv]}

  harbin: {<<: *other-city, title: "Table I, Harbin", files: [china_2019/Harbin.csv]}
