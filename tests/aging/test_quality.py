"""A fixed sample of FG-NET through the judges, to catch a fall in the quality of the default pictures."""

import pytest

from faceage_dist import evaluate_aging


@pytest.mark.real_photos
def test_default_pictures_look_the_age_and_are_easier_to_recognise(fgnet_db, tmp_path):
    summary = evaluate_aging(fgnet_db, tmp_path / "run", pairs={"subjects": "odd", "sample": 80}, ray=False)
    aged, unchanged = ({name: each["value"] for name, each in entry["metrics"].items()} for entry in summary["ranking"])
    assert summary["ranking"][0]["failed"] == 0
    assert aged["age_error"] < 7.5
    assert aged["rank1"] >= unchanged["rank1"]
    assert aged["auc"] > unchanged["auc"] + 0.03
