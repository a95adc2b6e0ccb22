import re
from pathlib import Path

from airswarm.scenarios.loader import load_scenario
from airswarm.scenarios.reference import commented_scenario, json_schema, reference_page
from airswarm.scenarios.schema import LearningSettings

DOCS = Path(__file__).parents[2] / "docs"


def test_the_generated_docs_are_current():
    fix = "run: python -m airswarm.scenarios.reference docs"
    assert (DOCS / "scenario-reference.md").read_text(encoding="utf-8") == reference_page(), fix
    assert (DOCS / "scenario.schema.json").read_text(encoding="utf-8") == json_schema(), fix


def test_every_key_is_explained():
    assert re.findall(r"^\| (`\w+`) .*\|  \|$", reference_page(), re.MULTILINE) == []


def test_the_commented_keys_show_the_true_defaults(tmp_path):
    given = {"learning": {task: {} for task in LearningSettings.model_fields}, "observations": {}, "sources": []}
    text = commented_scenario(given)
    for content in (text, re.sub(r"(?m)^( *)# (\w+:)", r"\1\2", text)):
        (tmp_path / "s.yaml").write_text(content, encoding="utf-8")
        assert load_scenario(tmp_path / "s.yaml") == load_scenario(given)
