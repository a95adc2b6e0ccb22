import json
import re
from pathlib import Path

from jsonschema import Draft202012Validator

from airswarm.scenarios.document import parse_document, read_document
from airswarm.scenarios.learning import LearningSettings
from airswarm.scenarios.loader import built_in_scenarios, load_scenario
from airswarm.scenarios.reference import commented_scenario, json_schema, reference_page

DOCS = Path(__file__).parents[2] / "docs"


def test_the_generated_docs_are_current():
    fix = "run: python -m airswarm.scenarios.reference docs"
    assert (DOCS / "scenario-reference.md").read_text(encoding="utf-8") == reference_page(), fix
    assert (DOCS / "scenario.schema.json").read_text(encoding="utf-8") == json_schema(), fix


def test_the_json_schema_takes_the_short_forms_that_the_loader_takes():
    is_valid = Draft202012Validator(json.loads(json_schema())).is_valid
    for path in built_in_scenarios().values():
        assert is_valid(given := read_document(path).data)
        assert is_valid(parse_document(commented_scenario(given), "init").data)
    assert all(is_valid({"observations": form}) for form in ("a.csv", ["a.csv", "b.csv"], {"path": "a.csv"}))
    assert not any(map(is_valid, [{"observations": 3}, {"radio": {"uplink": "lt"}}, {"area": {"widht_m": 1}}]))


def test_every_key_is_explained():
    assert re.findall(r"^\| (`\w+`) .*\|  \|$", reference_page(), re.MULTILINE) == []


def test_the_commented_keys_show_the_true_defaults(tmp_path):
    given = {"learning": {task: {} for task in LearningSettings.model_fields}, "observations": {}, "sources": []}
    text = commented_scenario(given)
    for content in (text, re.sub(r"(?m)^( *)# (\w+:)", r"\1\2", text)):
        (tmp_path / "s.yaml").write_text(content, encoding="utf-8")
        assert load_scenario(tmp_path / "s.yaml") == load_scenario(given)
