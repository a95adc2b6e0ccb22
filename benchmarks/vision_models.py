"""The UAV paper's five models on rendered cities that they never saw, and what fewer bits cost. About 7 minutes."""

from dataclasses import replace

from airswarm.simulator.vision_models import FEDERATED, FULL, ORACLE, Trial

trial = Trial(FULL)


def row(name, scores):
    costs = [f"{scores[key]:,.{digits}f}" if key in scores else "" for key, digits in COSTS.items()]
    errors = [f"{scores['rmse']:.1f}", f"{scores['aqi_rmse']:.1f}", f"{scores['log_rmse']:.3f}"]
    print("| " + " | ".join([name, f"{scores['accuracy']:.1%}", *errors, *costs]) + " |", flush=True)


COSTS = {"weights": 0, "macs": 0, "photo_j": 4, "training_j": 0}
print(
    "| Model | Right class | RMSE µg/m³ | RMSE AQI | RMSE of log | Weights | Multiply-adds | J a photo | J to train |"
)
print("|---" * 9 + "|")
row(ORACLE, trial.oracle())
row(FEDERATED, trial.federated())
for name in ("Dense-MobileNet", "2D CNN", "3D CNN"):
    row(name, trial.central(name))
row("SVM", trial.svm())

print("\n| Bits | RMSE µg/m³ | Bytes an update | Under Paillier |\n|---|---|---|---|")
for bits in (32, 8, 4):
    network, federation = trial.federation(bits)
    sealed = federation.channel
    plain = replace(sealed, privacy=sealed.privacy.model_copy(update={"encryption": "none"}))
    print(
        f"| {bits} | {trial.score_network(network)['rmse']:.1f} | {plain.bytes_up:,} | {sealed.bytes_up:,} |",
        flush=True,
    )
