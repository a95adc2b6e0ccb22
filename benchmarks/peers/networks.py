"""The job's other models. They read its 16 inputs as a series."""

from torch import nn


def cnn():
    layers = [nn.Conv1d(1, 8, 3), nn.ReLU(), nn.Conv1d(8, 16, 3), nn.ReLU()]
    return nn.Sequential(nn.Unflatten(1, (1, 16)), *layers, nn.Flatten(), nn.Linear(16 * 12, 4))


class Gru(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.head = nn.GRU(2, 32, batch_first=True), nn.Linear(32, 4)

    def forward(self, x):
        return self.head(self.gru(x.unflatten(1, (8, 2)))[0][:, -1])
