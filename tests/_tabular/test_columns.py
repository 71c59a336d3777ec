"""Categories, yes/no, dates, gaps and ids: each column is read as what it is, or the message says why not."""

import numpy as np
import pandas as pd
import pytest

from exactcp._tabular import TableError, read_examples, read_matching

DAYS = pd.to_datetime(["2024-12-27", "2024-02-03", None, "2025-01-13"])
RNG = np.random.default_rng(0)


@pytest.fixture
def table_of(saved):
    """Save a table whose column under test stands beside a plain feature and a target."""

    def save(cells, name="x", file="table.csv"):
        rows = [f'{row / 2},"{cell}",{"ab"[row % 2]}\n' for row, cell in enumerate(cells)]
        return saved(f"size,{name},y\n" + "".join(rows), file)

    return save


@pytest.mark.slow
@pytest.mark.parametrize("gap", ["", " ", "NA", "n/a", "NaN", "?", "null", "NULL", "#N/A", "<NA>"])
def test_a_gap_is_one_in_every_kind_of_column(saved, gap):
    rows = [
        "1.5,yes,2024-01-31,north,a",
        f"{gap},{gap},{gap},{gap},b",
        "2,No,2024-02-01,south,a",
        "3,no,2024-02-01,south,b",
    ]
    examples = read_examples(saved("\n".join(["n,b,d,c,y", *rows])), "y")
    expected = {
        "n": [1.5, np.nan, 2, 3],
        "b": pd.array([True, None, False, False]),
        "d": np.array(["2024-01-31", "NaT", "2024-02-01", "2024-02-01"], "datetime64[us]"),
        "c": pd.Categorical(["north", None, "south", "south"]),
    }
    pd.testing.assert_frame_equal(examples.frame, pd.DataFrame(expected))
    assert examples.summary() == [
        f"{kind} (1 gap)" for kind in ("numbers: 'n'", "yes/no: 'b'", "dates: 'd'", "categories: 'c'")
    ]


@pytest.mark.parametrize(
    "cells", [["None", "Brick"], ["+", "-"], ["F", "F"], ["36 months", "10+ years"], ["1", "2", "many"]]
)
def test_answers_that_resemble_something_else_are_categories(table_of, cells):
    values = read_examples(table_of(cells * 10), "y").frame["x"]
    assert values.dtype == "category" and values.tolist() == cells * 10


@pytest.mark.slow
@pytest.mark.parametrize(
    "layout",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d. %m. %Y", "%d-%m-%Y", "%m/%d/%y", "%d/%m/%y"],
        *["%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%Y年%m月%d日", "%Y-%m-%d 00:00:00"],
        *["%m/%d/%Y 12:00 AM", "%Y-%m-%dT02:00:00+02:00", "%Y-%m-%dT00:00:00.000Z"],
        *["%Y-%m-%d 02:00 GMT+2", "%Y-%m-%d 02:00 UTC+02:00", "%Y-%m-%d 00:00 UTC"],
    ],
)
def test_dates_are_read_as_locales_write_them(table_of, layout):
    examples = read_examples(table_of(DAYS.strftime(layout).fillna("")), "y")
    np.testing.assert_array_equal(examples.frame["x"], DAYS)


@pytest.mark.slow
def test_the_order_of_a_date_is_proven_given_or_inherited_but_not_guessed(table_of):
    doubtful = table_of(["01/02/2024", "03/04/2024"] * 2, file="new.csv")
    with pytest.raises(TableError, match=r"row 2, column 'x': '01/02/2024' can be read as more .* dmy or mdy"):
        read_examples(doubtful, "y")
    assert read_examples(doubtful, "y", dates="mdy").frame["x"][0] == pd.Timestamp("2024-01-02")
    day_first = read_examples(table_of(DAYS.strftime("%d/%m/%Y").fillna("")), "y")
    assert read_matching(doubtful, day_first).frame["x"][0] == pd.Timestamp("2024-02-01")
    for other_layout in "%Y-%m-%d", "%d.%m.%Y":
        with pytest.raises(TableError, match="more than one date"):
            read_matching(doubtful, read_examples(table_of(DAYS.strftime(other_layout).fillna("")), "y"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*range(30), "about 37.6"], "row 32, column 'x': 'about 37.6' is not a number"),
        (["kg", *[1, 2, 3] * 10], "row 2, column 'x': 'kg' is not a number"),
        ([*range(30), *["<LOD"] * 30], r"'<LOD' is not a number \(like 29 more"),
        ([f"({n})" if n % 2 else n for n in range(30)], r"'\(1\)' is not a number"),
        ([*(f"{n}%" for n in range(9)), 0.5], "'0.5' lacks the %"),
        ([*(f"{n} kg" for n in range(30)), "5 lb"], "'5 lb' is not a number"),
        (["2024-01-31"] * 9 + ["2024-02-30"], "row 11, .* is not a date"),
        (["2024-01-31"] * 9 + [45322], "row 11, .* is not a date"),
        (["13/01/2024", "01/13/2024"] * 2, "is not a date like the others"),
        (["24-12-27", "24-01-03", "24-05-15", "24-06-01"], "dmy or ymd"),
        (["2024-03-02", "27/12/2024", "2024-05-01", "13/01/2024"], "row 3, .* may have been swapped"),
        (["13/01/45", "14/01/60"] * 2, "either century"),
        (["13/01/50", "14/01/95"] * 2, "either century"),
        (["2024-01-31 10:00 EST", "2024-02-01 10:00 CET"] * 2, "row 2, .* time zone that cannot be placed"),
    ],
)
def test_stray_cells_are_an_error_and_make_no_categories(table_of, cells, message):
    with pytest.raises(TableError, match=message):
        read_examples(table_of(cells), "y")
    assert read_examples(table_of(cells), "y", category=["x"]).frame["x"].tolist() == list(map(str, cells))


def test_one_message_lists_every_column_at_fault(saved):
    rows = [f"{n},{n},2024-01-{n:02},{n}.5,{n / 4}" for n in range(1, 20)]
    with pytest.raises(TableError, match="has 4 columns at fault") as error:
        read_examples(saved("\n".join(["a,b,c,fine,y", *rows, "one,two,soon,1,"])), "y")
    assert all(f"row 21, column '{name}'" in str(error.value) for name in "abcy")


@pytest.mark.parametrize(("layout", "factor"), [("${:,.2f}", 1), ("{:.1f} €", 1), ("{:.1f}%", 0.01), ("{} kg", 1)])
def test_a_unit_that_all_cells_share_is_set_aside(table_of, layout, factor):
    values = np.arange(30) * 100.5
    examples = read_examples(table_of(map(layout.format, values)), "y")
    np.testing.assert_allclose(examples.frame["x"], values * factor)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("x", [f"P-{n}" for n in range(30)], "an id"),
        ("x", [f"called on day {n}" for n in range(30)], "free text"),
        ("x", [""] * 30, "empty"),
        ("CustomerID", RNG.permutation(1000)[:30], "an id"),
        ("x", range(1, 31), "an id"),
        ("rownames", [f"{n // 3}.{n % 3 + 1}" for n in range(30)], "an id"),
        ("x", 5000 + RNG.permutation(300)[:200], "an id"),
        ("x", RNG.integers(10**7, 10**8, 30), "an id"),
        ("x", RNG.integers(10**5, 10**6, 60), "an id"),
        ("x", RNG.integers(140_000, 320_000, 60), None),
        ("x", range(1950, 2000), None),
        ("x", RNG.permutation(100_000)[:100], None),
        ("x", 100 * RNG.choice(np.arange(1000, 9999), 30, replace=False), None),
        ("paid", RNG.permutation(1000)[:30], None),
    ],
)
def test_ids_and_free_text_are_left_out_until_asked_for(table_of, name, cells, reason):
    examples = read_examples(table_of(cells, name), "y")
    assert examples.columns[1].left_out == reason
    assert (name in examples.frame, f"'{name}' ({reason})" in examples.summary()[-1]) == (not reason, bool(reason))
    if reason != "empty":
        assert name in read_examples(table_of(cells, name), "y", use=[name]).frame


def test_new_rows_are_read_as_the_training_tables_kinds(table_of):
    train = read_examples(table_of(["007", "x", "y"] * 4), "y")
    with pytest.warns(UserWarning, match="'8' are not in the training table"):
        assert read_matching(table_of(["007", "8"]), train).frame["x"].tolist() == ["007", "8"]
    with pytest.raises(TableError, match="'maybe' is neither yes nor no"):
        read_matching(table_of(["maybe"], file="new.csv"), read_examples(table_of(["yes", "no"] * 2), "y"))
    with pytest.raises(TableError, match="'TRUE' is not a number"):
        read_matching(table_of(["TRUE"], file="new.csv"), read_examples(table_of([3, 4] * 2), "y"))
    zeros_and_ones = read_examples(table_of([0, 1] * 2), "y")
    assert read_matching(table_of(["TRUE"]), zeros_and_ones).X.tolist() == [[0, 1]]


@pytest.mark.parametrize(("last", "is_total"), [("11,8", True), (",8", True), ("11,2.5", False)])
def test_a_row_of_totals_in_a_new_table_gets_a_warning(saved, recwarn, last, is_total):
    train = read_examples(saved("a,b,y\n1,0.5,1.5\n2,1.5,2.5\n3,2.5,4.5\n"), "y")
    read_matching(saved(f"a,b\n1,0.5\n2,1.5\n,2.5\n3,3\n5,0.5\n{last}\n"), train)
    assert any("row 7 looks like a row of totals" in str(each.message) for each in recwarn) == is_total


@pytest.mark.parametrize("last", ["Total,,7.5", ",,16.5"])
def test_a_row_of_totals_is_no_example(saved, last):
    with pytest.raises(TableError, match="row 7 looks like a row of totals"):
        read_examples(saved(f"c,x,y\na,1,1.5\nb,1,2\na,2,3\nb,2,4\na,3,6\n{last}\n"), "y")


def test_rows_with_no_target_are_left_out_only_if_asked(saved):
    path = saved("x,y\n1,0.5\n2,NA\n3,1.25\n4,\n5,7\n")
    with pytest.raises(TableError, match=r"row 3, .*drop_unlabelled"):
        read_examples(path, "y")
    with pytest.warns(UserWarning, match="2 row"):
        examples = read_examples(path, "y", drop_unlabelled=True)
    assert (examples.X.tolist(), examples.y.tolist()) == ([[1], [3], [5]], [0.5, 1.25, 7])
    assert examples.row_numbers.tolist() == [2, 4, 6]


def test_a_group_is_the_same_however_its_number_is_written(table_of):
    train = read_examples(table_of([1, 2, "", 2]), "y", group="x")
    assert train.groups.tolist() == ["1", "2", "", "2"]
    assert read_matching(table_of(["2.0"]), train).groups.tolist() == ["2"]


@pytest.mark.parametrize(
    ("known", "written", "read"),
    [
        (["1", "2"], ["1.0", "2.0"], ["1", "2"]),
        (["01", "2A"], ["1"], ["01"]),
        (["12345678901", "7"], ["1.2345678901e+10"], ["12345678901"]),
        (["East", "West"], ["EAST", " west."], ["East", "West"]),
    ],
)
def test_a_category_is_read_in_the_training_tables_spelling(table_of, known, written, read):
    train = read_examples(table_of(known * 6), "y", category=["x"])
    with pytest.warns(UserWarning, match=f"as '{read[0]}'"):
        assert read_matching(table_of(written), train).frame["x"].tolist() == read


def test_a_code_that_a_spreadsheet_has_rounded_is_refused(table_of):
    train = read_examples(table_of(["12345678901", "7"] * 6), "y", category=["x"])
    with pytest.raises(TableError, match=r"row 2, column 'x'.* cannot be matched"):
        read_matching(table_of(["1.23457E+10"]), train)


@pytest.mark.parametrize(("others", "categories"), [(2, ["Aa"]), (10, ["AA", "Aa"])])
@pytest.mark.filterwarnings("ignore:.*read 'AA'")
def test_two_spellings_are_two_categories_only_if_both_are_common(table_of, others, categories):
    examples = read_examples(table_of(["Aa"] * 20 + ["AA"] * others), "y")
    assert examples.frame["x"].cat.categories.tolist() == categories


def test_accounts_write_a_debt_in_brackets_and_nothing_as_a_dash(table_of):
    examples = read_examples(table_of(["$1,200.50", "($2,111.33)", "$-", "$ (4.00)", "$3.25", "$7.00"]), "y")
    assert examples.frame["x"].tolist() == [1200.5, -2111.33, 0, -4, 3.25, 7]


def test_times_of_day_are_a_quantity_and_the_end_of_time_is_a_date(table_of):
    times = read_examples(table_of(["00:30", "1:15 PM", "23:59:30", "12:00 AM"]), "y").frame["x"]
    assert times.dt.total_seconds().tolist() == [1800, 47_700, 86_370, 0]
    for last in "9999-12-31", "31/12/9999":
        dates = read_examples(table_of([last.replace("9999", "2024"), last] * 2), "y").frame["x"]
        assert dates.dt.year.tolist() == [2024, 9999] * 2


@pytest.mark.parametrize("cells", [["a", "b", "#REF!"] * 3, ["#DIV/0!"] * 20 + [1.5, 2.5]])
def test_a_spreadsheets_error_is_no_category(table_of, cells):
    with pytest.raises(TableError, match=r"row \d, column 'x': '#.*!' is a spreadsheet error"):
        read_examples(table_of(cells), "y")
    assert read_examples(table_of(cells), "y", gap=["#REF!", "#DIV/0!"]).frame["x"].isna().any()


def test_a_number_that_may_mark_gaps_is_pointed_out_and_can_be_made_one(table_of):
    path = table_of([1.5, -999, 2.5, "-999.0", 4])
    assert "'x' has -999." in read_examples(path, "y").summary()[-1]
    examples = read_examples(path, "y", gap=["-999"])
    assert examples.frame["x"].isna().tolist() == [False, True, False, True, False] and not examples.likely_gaps()
    assert not read_examples(table_of([1.5, 999, 850, 420, 4]), "y").likely_gaps()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["%Y-%m", "%Y/%m", "%m/%Y", "%YM%m", "%b %Y", "%B %Y", "%b-%Y", "%Y %b"])
def test_months_are_dates(table_of, form):
    months = pd.date_range("2010-01-01", periods=30, freq="MS")
    assert read_examples(table_of(months.strftime(form)), "y").frame["x"].tolist() == months.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["{}-Q{}", "{}Q{}", "{} q{}", "Q{1} {0}"])
def test_quarters_are_dates(table_of, form):
    quarters = pd.date_range("2010-01-01", periods=30, freq="QS")
    cells = [form.format(day.year, day.quarter) for day in quarters]
    assert read_examples(table_of(cells), "y").frame["x"].tolist() == quarters.tolist()


@pytest.mark.parametrize(
    "cells",
    [
        [f"20{year:02}-{year + 1:02}" for year in range(3, 14)],
        ["4711-01", "4711-02", "0815-03"],
        ["Model 2010", "Model 2012"],
        ["5m", "10m", "25m"],
        ["2D", "3D", "4H", "5S"],
    ],
)
def test_seasons_codes_and_lengths_stay_categories(table_of, cells):
    assert read_examples(table_of(cells * 4), "y").frame["x"].tolist() == cells * 4


@pytest.mark.parametrize(
    "cells",
    [
        ["1h 25m", "45m", "2h", "1d 2h 30m 15s"],
        ["1 hour 25 mins", "45 min", "2 Hours", "1 day, 2 hrs, 30 minutes, 15 secs"],
        ["1h25m", "0:45", "2.0h", "26:30:15"],
    ],
)
def test_durations_in_units(table_of, cells):
    found = read_examples(table_of([*cells, "NA"] * 3), "y").frame["x"][:5]
    assert found.dt.total_seconds().tolist()[:4] == [5100, 2700, 7200, 95415] and pd.isna(found[4])


@pytest.mark.slow
@pytest.mark.parametrize(("first", "last"), [(1955, 1994), (1930, 1994), (1925, 2005), (2020, 2045), (1995, 2005)])
def test_two_digit_years_that_form_one_run(table_of, first, last):
    days = pd.to_datetime([f"{year}-03-13" for year in range(first, last + 1)])
    train = read_examples(table_of(days.strftime("%m/%d/%y")), "y")
    assert train.frame["x"].tolist() == days.tolist()
    for part in days[:3], days[-3:]:
        assert read_matching(table_of(part.strftime("%m/%d/%y")), train).frame["x"].tolist() == part.tolist()


@pytest.mark.parametrize("form", ["{}", "${}", "{} kg"])
def test_the_number_option_reads_every_stray_as_a_gap(table_of, form):
    cells = [*(form.format(3 * n * n) for n in range(40)), *(f"{n} - {n + 200}" for n in range(8)), "#REF!"]
    with pytest.raises(TableError, match="`number` option"):
        read_examples(table_of(cells[:-1]), "y")
    with pytest.warns(UserWarning, match="9 cell"):
        found = read_examples(table_of(cells), "y", number=["x"]).frame["x"]
    assert found[:40].tolist() == [3 * n * n for n in range(40)] and found[40:].isna().all()
