import textwrap

import pytest

from airswarm.environment.readers import read_options, read_readings


@pytest.fixture
def write(tmp_path):
    def write(text, name="readings.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(text).lstrip("\n").encode(encoding))
        return path

    return write


@pytest.fixture
def read(write):
    """Read some text as a file, with options written as on the command line."""
    return lambda text, name="readings.csv", **options: read_readings(write(text, name), read_options(**options))
