"""Text tables as people save them give the clean file's result, or a message that says where to look."""

import numpy as np
import pytest

from exactcp._tabular import TableError, limits, read_examples, read_matching

pytestmark = pytest.mark.filterwarnings("ignore:.*is taken as a class")

CLEAN = "leaf_width,mass,kind\n1.5,1200.25,007\n-2,3,NA\n0.125,4,007\n7,5,NA\n"
X = [[1.5, 1200.25], [-2, 3], [0.125, 4], [7, 5]]
Y = ["007", "NA", "007", "NA"]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("1200.25", '"1200,25"').replace("0.125", '"0,125"'),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "thousands points": EUROPEAN.replace("1200,25", "1.200,25"),
    "thousands gaps": EUROPEAN.replace("1200,25", "1\u00a0200,25"),
    "exponent and typographic minus": CLEAN.replace("-2", "−2E+00"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "comments": '# Leaves, by "kind\n#\n# a width, a mass, and a kind\n' + CLEAN,
    "title": "Leaves; by kind, 2024\n\n" + CLEAN,
    "title that is the target's name": "kind,,\n" + CLEAN,
    "title of two lines": '"Leaves\nby kind"\n' + CLEAN,
    "export details": "sep=;\nExported;2024\n" + EUROPEAN,
    "group names": "size,,class\n" + CLEAN,
    "header case": CLEAN.replace("leaf_width,mass,kind", "Leaf Width ,MASS,Kind"),
    "spaces": CLEAN.replace(",", " , "),
    "parted by spaces": CLEAN.replace(",", "   ").replace("\n", " \n "),
    "quoted after spaces": CLEAN.replace(",NA", ', "NA"'),
    "ragged ends": CLEAN.replace("3,NA", "3,NA,,"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
}


def with_target(values):
    return "x,y\n" + "".join(f"{row / 2},{value}\n" for row, value in enumerate(values))


@pytest.mark.slow
@pytest.mark.parametrize("variant", SAME)
def test_variants_read_as_the_clean_file(saved, variant):
    clean = read_examples(saved(CLEAN, "clean.csv"), "kind")
    path = saved(SAME[variant])
    for examples in read_examples(path, "kind"), read_matching(path, clean, with_target=True):
        assert (examples.X.tolist(), examples.y.tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN.replace(",4,", ",about 4,"), "row 6, column 'mass': 'about 4' is not a number"),
        *[(CLEAN.replace("-2", bad), "row 3, .* not a number") for bad in ("inf", "1_0", "(2)", "2-", "2 3")],
        (CLEAN.replace("-2", "1e999"), "row 3, .* too large"),
        (CLEAN.replace("-2", "-2,5"), "row 3 has 4 cell"),
        (CLEAN.replace("-2,", ""), "row 3 has 2 cell"),
        (CLEAN.replace("-2", '"-2'), "row 3 is not valid CSV"),
        (CLEAN.replace("-2", '"-2,5"'), "row 3, .* decimal comma, but .* row 2, .* decimal point"),
        (CLEAN.replace("-2", '"2,500"'), "row 3, .*'2,500' may be a decimal or a number in the thousands"),
        (EUROPEAN.replace("-2", "2.500"), "row 3, .*'2.500' may be"),
        ("x;kind\n1.234;a\n2;a\n", "row 2, .*'1.234' may be"),
        (CLEAN.replace("3,NA", "3,"), "row 3, column 'kind': the label is empty"),
        (CLEAN.replace("3,NA", "3,#REF!"), "spreadsheet error"),
        (CLEAN.replace("3,NA", "3,NA\0"), "control character"),
        (CLEAN + "1,1,na\n", "row 6, column 'kind': the label 'na' looks like 'NA'"),
        (CLEAN.replace("mass", "leaf_width"), "columns 1 and 2 both match"),
        (CLEAN.replace("mass", ""), "row 2, column 2: the column has no name"),
        (EUROPEAN.replace("kind", "sort"), "no column 'kind'. It has 'leaf_width', 'mass', 'sort'"),
        ("1,2,other\n3,4,kind\n5,6,other\n", "row 1: data come before any row of column names"),
        ("# Leaves, 2024\n1,2,a\n3,4,b\n5,6,a\n", "row 2: data come before any row of column names"),
        (CLEAN + "Second harvest,,\n" + CLEAN, "row 7: the header stands again"),
        pytest.param(CLEAN.replace("-2", "2" * 140_000) + "1", "row 3 has a cell that is over the limit", id="long"),
        ("kind\na\na\n", "no column left"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "is empty"),
        ("\n,,\n", "is empty"),
    ],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(TableError, match=rf"table\.csv.*{message}"):
        read_examples(saved(text), "kind", task="classification")


@pytest.mark.parametrize(("decimal", "value"), [(",", 1.234), (".", 1234)])
def test_the_decimal_option_settles_a_doubt(saved, decimal, value):
    assert read_examples(saved("x;y\n1,234;1\n"), "y", task="regression", decimal=decimal).X[0, 0] == value


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_new_row_takes_the_training_tables_decimal_mark(saved, separator):
    train = read_examples(saved(EUROPEAN.replace(";", separator)), "kind")
    new = f"mass{separator}leaf_width\n2{separator}1,234\n"
    assert read_matching(saved(new), train).X.tolist() == [[1.234, 2]]
    with pytest.raises(TableError, match="may be a decimal"):
        read_matching(saved(new.replace(",", ".")), train)


def test_one_column_with_decimal_commas_is_not_split(saved):
    train = read_examples(saved("x;y\n1,5;a\n2;a\n"), "y")
    assert read_matching(saved("x\n1,5\n2,25\n"), train).X.tolist() == [[1.5], [2.25]]


def test_every_float_keeps_its_value(saved):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)).tolist()
    assert read_examples(saved(with_target(values)), "y").y.tolist() == values


def test_new_columns_are_found_by_name(saved):
    train = read_examples(saved(CLEAN), "kind", keep=["id"])
    new = read_matching(saved("note,MASS,id,leaf_width\n,2,007,1\n"), train, keep=["id"])
    assert (new.X.tolist(), new.kept["id"].to_pylist()) == ([[1, 2]], ["007"])
    with pytest.raises(TableError, match="no column 'mass'"):
        read_matching(saved("leaf_width,weight\n1,2\n"), train)


def test_names_that_differ_only_in_case_stay_apart(saved):
    train = read_examples(saved("t,T,y\n1,2,a\n1,2,a\n"), "y")
    assert read_matching(saved("T,t\n2,1\n"), train).X.tolist() == [[1, 2]]
    with pytest.raises(TableError, match="one column for the features 't', 'T'"):
        read_matching(saved("t,u\n2,1\n"), train)


def test_an_ignored_column_may_hold_anything_but_must_exist(saved):
    path = saved(CLEAN.replace("-2", "?"))
    assert read_examples(path, "kind", ignore=["Leaf width"]).features == ["mass"]
    with pytest.raises(TableError, match="no column 'leaf'"):
        read_examples(path, "kind", ignore=["leaf"])


def test_row_labels_are_no_feature_and_booleans_are(saved):
    with pytest.warns(UserWarning, match="row labels"):
        examples = read_examples(saved(",0,1,spam\n7,True,2,spam\n3,False,4,spam\n"), "spam")
    assert examples.X.tolist() == [[1, 2], [0, 4]]


def test_doubtful_labels_are_kept_with_a_warning(saved):
    with pytest.warns(UserWarning, match="'Aa' looks like 'aa'"):
        assert read_examples(saved(with_target(["aa", "Aa"] * 2)), "y").y.tolist() == ["aa", "Aa"] * 2
    with pytest.warns(UserWarning, match="row 4, .* only one row has the label 'b'"):
        read_examples(saved(with_target(["a", "a", "b"])), "y")


def test_a_test_label_spelled_unlike_the_training_one_is_refused(saved):
    train = read_examples(saved(with_target([0, 1, 2] * 2)), "y")
    with pytest.raises(TableError, match=r"'1\.0' looks like '1'"):
        read_matching(saved(with_target(["1.0"] * 2)), train, with_target=True)


def test_accents_are_one_label_however_stored(saved):
    assert set(read_examples(saved(with_target(["é", "e\u0301"])), "y").y) == {"é"}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_not_guessed(saved, encoding):
    path = saved(with_target(["é", "é"]), encoding=encoding)
    with pytest.raises(TableError, match="not utf-8 text"):
        read_examples(path, "y")
    assert read_examples(path, "y", encoding=encoding).y.tolist() == ["é", "é"]


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (["a", "b"] * 2, "classification"),
        ([0, 1, 2] * 3, "classification"),
        (["0.0", "1.0"] * 3, "classification"),
        ([f"{code:03}" for code in range(30)] * 2, "classification"),
        ([0.5, 1.25, 3, 4.5], "regression"),
        ([price**2 for price in range(30)], "regression"),
        (list(range(26)) * 4, None),
        ([0.5, 1, 1.5] * 4, None),
        ([tenths / 10 for tenths in range(60, 75)] * 4, "regression"),
        ([f"${price}" for price in range(30)], None),
        ([f"${price}.50" for price in range(30)], "regression"),
    ],
)
def test_the_task_is_inferred_only_where_it_is_plain(saved, values, task):
    path = saved(with_target(values))
    if task:
        assert read_examples(path, "y").task == task
    else:
        with pytest.raises(TableError, match="classes or quantities"):
            read_examples(path, "y")


@pytest.mark.parametrize("values", [[0.5, "n/a", 1.5, 2.5], [10, "n/a", 25, 31]])
def test_a_word_in_a_quantity_does_not_make_it_classes(saved, values):
    with pytest.raises(TableError, match="row 3, column 'y': 'n/a' is not a number"):
        read_examples(saved(with_target(values)), "y")


@pytest.mark.parametrize(
    "limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS", "MAX_CLASSES", "MAX_LABEL_LENGTH"]
)
def test_limits_hold(saved, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(TableError, match="over the limit of 1"):
        read_examples(saved(CLEAN), "kind")


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in tmp_path / "absent.csv", tmp_path:
        with pytest.raises(TableError, match=f"Cannot read .*{path.name}"):
            read_examples(path, "kind")


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("between", [0, 2])
def test_two_stray_quotation_marks_do_not_swallow_the_rows_between(saved, separator, between):
    rows = ["x,note,y", "1,ok,a", '2,"big,b', *["3,ok,a"] * between, '4,pipe 5",b', "5,ok,b"]
    with pytest.raises(TableError, match="row 3: a quotation mark opens a cell that runs on"):
        read_examples(saved("\n".join(rows).replace(",", separator)), "y", ignore=["note"])


def test_a_cell_may_have_several_lines(saved):
    path = saved('note,x,y\n"one, two, three\nfour",1,a\n"",2,a\n')
    assert read_examples(path, "y", ignore=["note"]).X.tolist() == [[1], [2]]


def test_the_row_labels_of_r_have_no_name_above_them(saved):
    with pytest.warns(UserWarning, match="row labels"):
        examples = read_examples(saved('"x" "y"\n"1" 0.5 "a b"\n"2" 7 "a b"\n'), "y")
    assert (examples.X.tolist(), examples.y.tolist()) == ([[0.5], [7]], ["a b"] * 2)


def test_a_file_with_no_header_is_called_so_and_takes_names(saved):
    path, names = saved("22, south, low\n65, east, high\n61, south, high\n41, ?, low\n"), ["age", "region", "y"]
    for target in "y", "low":
        with pytest.raises(TableError, match=r"no header.*`names` option"):
            read_examples(path, target)
    with pytest.raises(TableError, match=r"has 3 column.* names 2"):
        read_examples(path, "y", names=names[1:])
    train = read_examples(path, "y", names=names)
    assert train.frame["age"].tolist() == [22, 65, 61, 41]
    for new in "30, east\n", "30, east, low\n", "region,age\neast,30\n", "age,region,y\n30,east,low\n":
        assert read_matching(saved(new, "new.csv"), train, names=names).frame.to_numpy().tolist() == [[30, "east"]]


def test_rows_may_leave_out_a_last_cell_that_is_empty_in_all_others(saved):
    train = read_examples(saved("x;y;unused\n1;a;\n2;b\n4;a;\n8;b\n"), "y")
    assert train.frame.x.tolist() == [1, 2, 4, 8]
    assert read_matching(saved("x;y;unused\n3;a\n5;b\n"), train).frame.x.tolist() == [3, 5]
    with pytest.raises(TableError, match="row 3 has 2 cell"):
        read_examples(saved("x;y;note\n1;a;\n2;b\n4;a;late\n"), "y")
    with pytest.raises(TableError, match="row 2 has 2 cell"):
        read_matching(saved("y;z;x\na;3\nb;5\n"), train)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.poisson(rng.uniform(5, 220, 2500) ** 2 / 220),
        lambda rng: rng.poisson(15, 2500).clip(5, 28),
        lambda rng: (rng.random(2500) < 0.05) * rng.integers(100, 9000, 2500),
    ],
)
def test_counts_and_claims_are_quantities(saved, draw):
    assert read_examples(saved(with_target(draw(np.random.default_rng(0)))), "y").task == "regression"
