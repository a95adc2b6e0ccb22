import pytest

from airswarm import InputError, load_results


@pytest.mark.parametrize("summary", ["[1]", '{"format": "csv"}'])
def test_another_programs_summary_is_refused_by_name(tmp_path, summary):
    (tmp_path / "summary.json").write_text(summary)
    with pytest.raises(InputError, match="not a whole result folder"):
        load_results(tmp_path)
