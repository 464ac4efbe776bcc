"""Tables that hold no numbers."""

import pytest

import lexcore
from lexcore import LexcoreError

ROWS = "red,box\nred,ball\nblue,box\nblue,ball\ngreen,box\n"
CLEAN = "colour,shape\n" + ROWS
COLUMNS = [["red", "red", "blue", "blue", "green"], ["box", "ball", "box", "ball", "box"]]


def labels_of(tmp_path, text):
    (tmp_path / "toys.txt").write_text(text)
    labels = lexcore.read(tmp_path / "toys.txt").labels
    return {title: cells.tolist() for title, cells in labels.items()}


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", separator) for separator in (",", ", ", ";", "\t", "|", " ")),
        "Our toys, by colour, and shape\n\n" + CLEAN,
        "Toys,\n,\n" + CLEAN + "\n\n",
        CLEAN.replace("blue,box", "colour,shape\n# More\nblue,box"),
        CLEAN.replace("red", '"red"'),
    ],
)
def test_a_table_of_text_is_read_however_it_was_saved(tmp_path, text):
    assert labels_of(tmp_path, text) == dict(zip(("colour", "shape"), COLUMNS, strict=True))


def test_a_first_row_whose_words_recur_is_no_header(tmp_path):
    assert labels_of(tmp_path, ROWS) == dict(zip(("column 1", "column 2"), COLUMNS, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "colour,shape\n",
        "The robot drove on.\nThe battery, alas, was low by then.\nThe end\nSo it goes, they say\n",
        "cat,miaow\ndog,woof\ncow,moo\n",
    ],
)
def test_other_text_is_refused(tmp_path, text):
    with pytest.raises(LexcoreError, match="nor several columns of text in which values recur"):
        labels_of(tmp_path, text)


def test_values_may_end_in_a_number(tmp_path):
    text = CLEAN.replace("box", "type 1").replace("ball", "type 2")
    assert labels_of(tmp_path, text)["shape"] == ["type 1", "type 2"] * 2 + ["type 1"]


def test_readings_that_name_themselves_stay_numbers(tmp_path):
    (tmp_path / "log.txt").write_text("".join(f"lux {n} , gas {n % 3}\n" for n in (7, 3, 9, 3, 5)))
    channels = lexcore.read(tmp_path / "log.txt").channels
    assert [each.values[0] for each in channels.values()] == [7, 1]
