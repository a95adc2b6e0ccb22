import base64
import re

import numpy as np
import pandas as pd
import pytest

from airswarm.viz import page
from airswarm.viz.charts import chart, log_scale, to_svg

MARKUP = '<img src=x onerror="alert(1)">'


def test_every_block_keeps_text_as_text():
    with chart() as (figure, _):
        pass
    html = page.render_page(
        MARKUP,
        page.headlines(page.Headline(MARKUP, MARKUP, MARKUP, MARKUP)),
        page.section(
            MARKUP,
            page.tabs({MARKUP: page.text(MARKUP), "other": page.notice(MARKUP)}),
            page.folded(MARKUP, page.columns(page.bullets([MARKUP], MARKUP))),
            page.table(pd.DataFrame({MARKUP: [MARKUP]}), MARKUP, MARKUP),
            page.figure(figure, MARKUP, MARKUP),
        ),
        subtitle=MARKUP,
    )
    assert "<img src=x" not in html
    assert html.count("&lt;img src=x") == 21


def test_a_section_of_empty_blocks_is_left_out():
    blocks = page.text(""), page.table(pd.DataFrame()), page.columns(page.figure(None)), page.tabs({"a": None})
    assert "Nothing" not in page.render_page("Title", page.section("Nothing", *blocks))


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (1234.56, "1,235"),
        (12.345, "12.3"),
        (-0.01234, "-0.0123"),
        (1e-5, "1e-05"),
        (7, "7"),
        (np.nan, "–"),
        (None, "–"),
    ],
)
def test_numbers_get_three_significant_digits(value, shown):
    assert page.number(value) == shown


def test_a_long_table_says_that_it_is_cut():
    assert "The first 200 of 1,000 rows" in page.table(pd.DataFrame({"n": range(1000)}))


def test_charts_do_not_read_labels_as_formulas():
    with chart() as (figure, axes):
        axes.plot([1, 100], [1, 2], label=r"$\frac{ 北京 $")
        axes.legend()
        log_scale(axes.xaxis)
    svg = base64.b64decode(re.search('base64,([^"]+)', page.figure(figure))[1]).decode()
    assert r">$\frac{ 北京 $<" in svg
    assert ">100<" in svg


def test_a_chart_gives_the_same_bytes_each_time():
    def drawn():
        with chart() as (figure, axes):
            axes.plot([1, 2])
        return to_svg(figure)

    assert drawn() == drawn()
