import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

from exactcp import ConformalForecaster
from exactcp._findings.forecast_page import render_forecast_page
from exactcp.measures import RidgeResidual

MARKUP = "<script>$\\a$ {{ 1 }}"


def page_of(X, y, horizon, warnings=()):
    forecaster = ConformalForecaster(time=X.columns[0], measure=RidgeResidual(), random_state=0).fit(X, y)
    rows = forecaster.next_rows(horizon).iloc[::-1]
    answers = forecaster.predict_frame(rows, 0.8)
    page = render_forecast_page(forecaster, rows, answers, level=0.8, target=MARKUP, source=MARKUP, warnings=warnings)
    return page, rows.join(answers)


def table_of(page):
    rows = re.findall(r"<tr>(.*?)</tr>", page.partition("<tbody>")[2], re.S)
    return [[unescape(re.sub("<.*?>", "", cell)) for cell in re.findall(r"<td.*?>(.*?)</td>", row)] for row in rows]


@pytest.mark.slow
def test_the_largest_series_are_drawn_and_the_user_s_text_stays_text():
    sizes, months = np.tile(np.arange(1, 15), 40), pd.date_range("2020-01-01", periods=40, freq="MS")
    X = pd.DataFrame({f"t{MARKUP}": months.repeat(14), MARKUP: [f"{MARKUP}{size}" for size in sizes]})
    page, found = page_of(X, 100 * sizes + np.random.default_rng(0).normal(size=560), 3, [MARKUP])
    assert page.count("<img") == 12 and "has 2 more" in page and "backtested, and not exact" in page
    assert "<script" not in page and not re.search(r'(src|href)="(?!data:)', page)
    assert '<p class="warning">&lt;script&gt;' in page
    table = table_of(page)
    ends = [["2023-05-01", "1"], ["2023-07-01", "3"]]
    assert [row[:3] for row in table] == [[f"{MARKUP}{size}", *end] for size in range(14, 2, -1) for end in ends]
    first = found[found[MARKUP] == f"{MARKUP}14"].iloc[-1]
    written = [float(text.replace(",", "")) for text in [table[0][3], *table[0][4].split(" to ")]]
    assert written == pytest.approx([first.prediction, first.lower, first.upper], abs=0.05)


@pytest.mark.filterwarnings("ignore:The history is so short")
def test_one_short_series_of_years():
    page, _ = page_of(pd.DataFrame({"year": np.arange(2015.0, 2021)}), np.array([-1, 2, 0, 3, 1, 2.5]), 2)
    assert page.count("<img") == 1 and "2 are infinite" in page
    assert [[row[0], row[-1]] for row in table_of(page)] == [["2021", "−∞ to ∞"], ["2022", "−∞ to ∞"]]
