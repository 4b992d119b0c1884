import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qe_spark.errors import InputError

CELLS = [("None", "NA"), ("007", "1e3"), ('He said "no", twice; really', '"Nein"'), ("two\nlines", "a\tb")]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_sheet_as_a_spreadsheet_saves_it(save, rows, separator, quoting):
    sheet = [
        ("Job 7, May", "", ""),
        (),
        (" SRC", "Translation ", ""),
        *((*c, "") for c in CELLS),
        ("", "", ""),
    ]
    path = save("in.csv", "\ufeff" + table(sheet, delimiter=separator, quoting=quoting))
    assert rows(path) == CELLS
    assert rows(path, "_line _status") == [(line, None) for line in (4, 5, 6, 7)]


def test_typed_files_and_headers_that_are_languages(save, rows):
    assert rows(save("in.csv", 'source, mt\ra, "b, c"\r')) == [("a", "b, c")]
    assert rows(save("in.csv", "sep=;\nde-DE;EN\nHaus;house"), source_lang="en", target_lang="de") == [
        ("house", "Haus")
    ]


@pytest.mark.parametrize(
    "cells",
    [
        [('"Yes," he said.', '"Ja"')],
        [('"Stop."', '"Halt."')],
        [('"It begins', "a"), ("b", 'and ends."')],
        [('"Yes, yes."', "a"), ('A 5" disk', "b")],
        [('"Never closed', "a"), ("b", "c")],
    ],
)
def test_quotation_marks_that_are_text_stay(save, rows, cells):
    assert rows(save("in.tsv", "source\tmt\n" + "".join(f"{a}\t{b}\n" for a, b in cells))) == cells


def test_where_quotation_marks_could_be_either_it_asks(save, rows):
    path = save("in.tsv", 'source\tmt\na\tb\n"Yes, yes."\tc\n')
    with pytest.raises(InputError, match="in.tsv:3: .*--quoted.*--no-quoted"):
        rows(path)
    with pytest.raises(InputError, match="two.tsv:2: "):
        rows(save("two.tsv", 'source\tmt\n"It begins\ta\nand ends."\tb\n'))
    assert rows(path, "source", quoted=True)[1] == ("Yes, yes.",)
    assert rows(path, "source", quoted=False)[1] == ('"Yes, yes."',)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(st.lists(st.tuples(*[st.text('a,"\t\n', max_size=4).map("{}b".format)] * 2), min_size=1, max_size=3))
def test_a_quoted_tsv_file_is_read_right_or_refused(save, rows, cells):
    try:
        assert rows(save("in.tsv", table([("source", "mt"), *cells], delimiter="\t"))) == cells
    except InputError as error:
        assert "--quoted" in str(error)


def test_real_unquoted_post_edits(shared, rows):
    path = shared / "data/raw-en-es/post-edits.tsv"
    expected = [tuple(line.split("\t")) for line in path.read_text().split("\n")[1:] if line]
    assert rows(path, "source mt post_edit milliseconds", "train") == expected


def test_rows_of_the_wrong_width_are_flagged(save, rows):
    path = save("in.csv", "source,mt,pe\na,b,c,d\na\n,,12\na,,\n")
    statuses = ["more cells than the header", "fewer cells than the header", "no text", None]
    assert rows(path, "_status") == [(status,) for status in statuses]
    with pytest.raises(InputError, match="in.csv:2: more cells"):
        rows(path, purpose="train")


def test_rows_that_nobody_post_edited_are_counted(save, corpus):
    read = corpus(save("in.csv", "source,mt,Post-Edit\na,b,c\nd,e, \n"), "train")
    assert (read.rows, read.left_out) == (1, {"no post-edit": 1})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Job 7\nsource;output\na;b\n", r"in.csv:2: no column 'mt' \(found: 'source', 'output'\).*--column"),
        (b'source,mt\na,b\n"c,d\ne,f\n', "in.csv:3: a cell opens with a quotation mark"),
        (b"source,mt\na,b\nc,caf\xe9\n", "in.csv:3: not valid UTF-8"),
    ],
)
def test_refusals_name_line_and_cause(save, rows, content, message):
    with pytest.raises(InputError, match=message):
        rows(save("in.csv", content))
