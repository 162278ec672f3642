"""A table gives the same answers however it was saved, or a message that names the cause."""

import gzip
import io
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from learntrace import InvalidInputError
from learntrace.formats import ReadOptions, read_history
from learntrace.formats.options import DecimalMark
from tests.formats.support import json_lines, lines_by_reason, report_of, utc

CLEAN = """\
student_id,question_id,score,skills,timestamp
007,1e5,0.5,b|a,2024-01-15T09:30:00Z
NA,José,1,,2024-02-01T14:05:00Z
"""
RIGHT = [
    ("007", "1e5", 0.5, ["a", "b"], utc(2024, 1, 15, 9, 30)),
    ("NA", "José", 1.0, [], utc(2024, 2, 1, 14, 5)),
]
HEADER = ["student_id", "question_id", "score", "skills", "timestamp"]


def answers(path, **options):
    return [row[:5] for row in read_history(path, ReadOptions(**options)).rows()]


def parquet():
    file = io.BytesIO()
    pl.DataFrame(RIGHT, HEADER, orient="row").write_parquet(file)
    return file.getvalue()


def workbook(*answer_sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        book.add_worksheet("Read me").write(0, 0, "Marks of class 4")
        for name in answer_sheets:
            sheet = book.add_worksheet(name)
            sheet.write(1, 1, "Spring term")
            sheet.write_row(3, 1, HEADER)
            sheet.write_row(4, 1, ["007", "1e5", 0.5, "b|a", datetime(2024, 1, 15, 9, 30)])
            sheet.write_row(6, 1, ["NA", "José", 1, None, datetime(2024, 2, 1, 14, 5)])
            sheet.write_row(7, 1, ["bob", "q", "much"])
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("0.5", "0,5"),
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"'),
    "percentages": CLEAN.replace("0.5", "50 %"),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "other names": CLEAN.replace("student_id,question_id", "User ID,ITEM-ID"),
    "title and empty rows": "Student:,all,Score:,any\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
    "padding": CLEAN.replace(",", " , "),
    "separator after each row": CLEAN.replace("Z\n", "Z,\n"),
    "two files joined": CLEAN.replace("NA,", CLEAN.splitlines()[0] + "\nNA,"),
    "zeros guarded from Excel": CLEAN.replace("007", '="007"'),
    "gzip": gzip.compress(CLEAN.encode()),
    "Parquet": parquet(),
    "gzipped Parquet": gzip.compress(parquet()),
    "Excel": workbook("Answers"),
    "JSON Lines": json_lines(
        *(dict(zip(HEADER, (*row[:4], str(row[4])), strict=True)) for row in RIGHT)
    ),
}


@pytest.mark.parametrize("how", SAVED)
def test_every_way_of_saving_gives_the_same_answers(write, how):
    assert answers(write(SAVED[how])) == RIGHT


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_never_guessed(write, encoding):
    path = write(CLEAN.encode(encoding))
    with pytest.raises(InvalidInputError, match="--encoding"):
        answers(path)
    assert answers(path, encoding=encoding) == RIGHT


def test_stray_bytes_in_an_unused_column_do_no_harm(write):
    path = write("student,question,correct,name\n1,q,1,José\n".encode("cp1252"))
    assert answers(path) == [("1", "q", 1.0, [], None)]


def test_a_workbook_with_two_tables_needs_a_sheet_and_counts_its_own_rows(write):
    path = write(workbook("4a", "4b"), "marks.xlsx")
    with pytest.raises(InvalidInputError, match="--sheet: '4a', '4b'"):
        answers(path)
    assert lines_by_reason(report_of(path, sheet="4b"))["refused: the mark cannot be read"] == [8]


def test_numeric_ids_are_their_decimal_text(write, tmp_path):
    frame = pl.DataFrame({"user": [7.0], "item": [12], "correct": [True], "skills": [[3, 1]]})
    frame.write_parquet(tmp_path / "a.parquet")
    for path in (
        tmp_path / "a.parquet",
        write(frame.write_ndjson()),
        write(frame.write_json(), "b"),
    ):
        assert answers(path) == [("7", "12", 1.0, ["1", "3"], None)]


def test_words_for_right_and_wrong(write):
    marks = ["1", "0", "TRUE", "false", "Yes", "no", "Correct", "incorrect", "WAHR", "faux"]
    path = write("student,question,is_correct\n" + "".join(f"a,q,{mark}\n" for mark in marks))
    assert read_history(path)["score"].to_list() == [1, 0] * 5


def test_points_are_divided_by_full_marks_and_never_taken_as_they_stand(write):
    path = write("student,question,score,max_score\na,q,1,4\na,q,3,4\na,q,0,0\na,q,5,4\na,q,1,\n")
    assert read_history(path)["score"].to_list() == [0.25, 0.75]
    path = write("student,question,score\na,q,1\na,q,8\n")
    with pytest.raises(InvalidInputError, match=r"line 3.*--max-score"):
        read_history(path)
    assert read_history(path, ReadOptions(max_score=10))["score"].to_list() == [0.1, 0.8]


def test_a_number_that_may_have_thousands_is_not_guessed(write):
    path = write('student,question,correct,duration_ms\na,q,1,"1,500"\na,q,1,"12,345.5"\n')
    with pytest.raises(InvalidInputError, match=r"line 2: '1,500'.*--decimal-mark"):
        read_history(path)
    history = read_history(path, ReadOptions(decimal_mark=DecimalMark.POINT))
    assert history["duration_s"].to_list() == [1.5, 12.3455]


def test_column_option_maps_and_ignores(write):
    path = write("Kind,Aufgabe,ok,time\nada,q,1,12\n")
    columns = {"student": "kind", "question": "Aufgabe", "correct": "ok", "time": ""}
    assert answers(path, columns=columns) == [("ada", "q", 1.0, [], None)]
    with pytest.raises(InvalidInputError, match="names no column"):
        answers(path, columns=columns | {"skills": "Thema"})
    with pytest.raises(InvalidInputError, match="names no field"):
        answers(path, columns=columns | {"colour": "ok"})


def test_every_row_is_accounted_for_by_its_line(write):
    many_skills = "|".join(map(str, range(17)))
    report = report_of(
        write(
            "student,question,correct,skills,hints\n"
            'a,"two\nlines",1,,\n\na,q,,,\n,q,1,,\na,,1,,\na,q,maybe,,\na,q,2,,\na,q,0,5,x,y\n'
            f"{'s' * 256},q,1,,\na,q,1,{many_skills},\na,q\0,1,,\na,q,1,,-1\na,q,1,,few\n"
            'a,"q"x,1,,\na,q,1,,\n'
        )
    )
    assert report.taken == 4
    assert lines_by_reason(report) == {
        "skipped: not graded": [5],
        "refused: no student": [6],
        "refused: no question": [7],
        "refused: the mark cannot be read": [8],
        "refused: the mark is below 0 or above full marks": [9],
        "refused: more cells than the header has, or a stray quote": [10, 16],
        "refused: the student id is over 255 characters": [11],
        "refused: over 16 skills": [12],
        "refused: the question id holds a NUL": [13],
        "amended: taken without its hints, which are out of range": [14],
        "amended: taken without its hints, which cannot be read": [15],
    }


def test_training_is_told_of_rows_that_were_left_out(write, caplog):
    read_history(write("student,question,correct\na,q,1\na,q,maybe\n"))
    assert "1 refused: the mark cannot be read" in caplog.text
    assert "line 3" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("student,question,correct\n", "no graded answer"),
        ("name,question,correct\na,q,1\n", "no student column.*'name'"),
        ("student,question,correct,Correct\na,q,1,0\n", "two columns"),
        ('student,question,correct\na,q,1\na,"q,1\nb,q,0\n', "line 3: a quote"),
        ("student,question,correct\na," + "q" * 200_000, "line 2: a cell is over"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (parquet()[:-9], "Parquet"),
        (workbook("a")[:-99], "workbook"),
        ("[" * 100_000, "JSON"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_an_unusable_file_gets_its_cause(write, content, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_history(write(content))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InvalidInputError, match=path.name):
            read_history(path)


CELLS = st.sampled_from(
    ["", "1", "0", "-1", "1e99", "nan", "1/0", "٣", '"', "[", '[""]', "1,5", "9" * 30, "2024-02-30"]
) | st.text(max_size=4)


@settings(max_examples=60)
@given(rows=st.lists(st.lists(CELLS, min_size=7, max_size=9), max_size=4))
def test_any_cells_give_valid_answers_or_our_own_error(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    header = ["student", "question", "score", "max_score", "skills", "time", "duration", "hints"]
    path.write_text("\n".join(map(";".join, [header, ["a", "q", "1", "1"], *rows])), "utf-8")
    try:
        history = read_history(path)
    except InvalidInputError as error:
        assert "line" in str(error)
    else:
        assert history["score"].is_between(0, 1).all()
