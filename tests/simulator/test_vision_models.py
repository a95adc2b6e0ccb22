from airswarm.simulator.vision_models import FEDERATED, ORACLE, Size, compare_models


def test_the_papers_five_models_are_scored_beside_the_oracle_and_costed():
    table = compare_models(Size(train_cities=8, test_cities=2, epochs=1)).set_index("model")
    assert list(table.index) == [FEDERATED, "Dense-MobileNet", "2D CNN", "3D CNN", "SVM", ORACLE]
    assert table["log_rmse"].idxmin() == ORACLE
    assert table.loc["Dense-MobileNet", "photo_j"] < table.loc["2D CNN", "photo_j"] / 2
