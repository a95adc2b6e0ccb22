"""Forecasts for a network of ground stations, by a graph-convolutional LSTM."""
