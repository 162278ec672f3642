"""Files that could pass for something else: each gives the right result, or a stop."""

import json

import pytest

import learntrace
from learntrace import InvalidInputError
from learntrace.formats import ReadOptions, read_history, read_questions
from learntrace.formats.groups import read_groups
from learntrace.formats.options import Dates, DecimalMark, Ids
from learntrace_training.data.history import catalog_of
from tests.formats.support import (
    answers_in,
    json_lines,
    lines_by_reason,
    log_line,
    moodle_answer,
    open_edx_answer,
    report_of,
    stored,
    workbook_of,
)


@pytest.fixture
def tagged(write):
    def tagged(*cells):
        rows = (f'ada,q{n},1,"{cell.replace('"', '""')}"\n' for n, cell in enumerate(cells))
        return write("student,question,correct,skills\n" + "".join(rows))

    return tagged


def skills_in(path, **options):
    return [skills for (skills,) in answers_in(path, "skills", **options)]


def registered(url):
    with learntrace.connect(url) as sdk:
        return {id_: sorted(one.skills) for id_, one in sdk.questions().items()}


@pytest.mark.parametrize("time", ["2024-05-01T08:00:00Z", ""])
def test_rows_that_differ_only_in_skill_are_one_answer(write, time):
    rows = [
        "q1,0,add",
        "q2,1,add",
        "q1,0,carry",
        "q1,1,add",
        "q1,1,carry",
        "q3,0,sign",
        "q3,0,sign",
    ]
    path = write(
        "student,time,question,correct,skill\n" + "".join(f"ada,{time},{row}\n" for row in rows)
    )
    assert answers_in(path, "question_id", "score", "skills") == [
        ("q1", 0, ["add", "carry"]),
        ("q2", 1, ["add"]),
        ("q1", 1, ["add", "carry"]),
        *[("q3", 0, ["sign"])] * 2,
    ]


@pytest.mark.parametrize(
    ("content", "question"),
    [
        ("student,question,correct,skills\nada,q1,1,add\nbo,q1,0,carry|sign\n", "q1"),
        (
            "Anon Student Id\tProblem Name\tStep Name\tFirst Attempt\tKC (Own)\n"
            "ada\tP\tq1\tcorrect\tadd\nbo\tP\tq1\thint\tcarry~~sign\n",
            "P / q1",
        ),
    ],
)
def test_a_question_has_the_skills_of_all_its_rows(write, imported, sqlite_url, content, question):
    path = write(content)
    imported(path)
    assert registered(sqlite_url) == {question: ["add", "carry", "sign"]}
    assert catalog_of(read_history(path)) == {question: ("add", "carry", "sign")}


def test_lists_of_skills_as_programs_write_them(tagged):
    lists = "['x', 'y z']", '["x","y z"]', "['x' 'y z']", '{x,"y z"}', "[x, y z]", "x | y z"
    assert skills_in(tagged(*lists)) == [["x", "y z"]] * len(lists)
    assert skills_in(tagged("[7 8]", "[]")) == [["7", "8"], []]


@pytest.mark.parametrize(
    ("cell", "separator"), [("7;8", ";"), ("7 8", " "), ("7_8", "_"), ("x;y", ";"), ("x, y", ",")]
)
def test_skills_that_may_be_several_are_stopped(tagged, cell, separator):
    path = tagged("x", cell)
    with pytest.raises(InvalidInputError, match=f"line 3: .* --skill-separator '{separator}'"):
        read_history(path)
    assert skills_in(path, skill_separator=separator)[1] == [cell[0], cell[-1]]
    assert skills_in(path, skill_separator="|")[1] == [cell]


def test_names_of_several_words_stay_whole(tagged):
    names = "counting 1 to 20", "place_value", "mean, median and mode", "[a] and [b]"
    assert skills_in(tagged(*names)) == [[name] for name in names]


def test_a_name_in_brackets_is_no_list(tagged):
    names = "[Rule: move; {left, right}]", "[Rule: move, then add]"
    assert skills_in(tagged(*names), skill_separator="~~") == [[name] for name in names]
    with pytest.raises(InvalidInputError, match="--skill-separator"):
        read_history(tagged(names[0]))


def test_skills_that_are_spelt_alike_are_named(tagged):
    path = tagged("aire", "Aire.", "de\u0301cimal", "d\u00e9cimal")
    assert skills_in(path)[2:] == [["d\u00e9cimal"]] * 2
    assert report_of(path).notes[-1].endswith("separate skills: 'Aire.', 'aire'")


def test_a_question_files_skills_are_found_or_asked_for(write, imported, sqlite_url):
    imported("--questions", write("question_id,Learning objective\nq1,add|carry\n"))
    unknown = write("question_id,Strand\nq2,sign\n")
    with pytest.raises(InvalidInputError, match="'Strand' with --column skills="):
        imported("--questions", unknown)
    imported("--questions", unknown, "--column", "skills=Strand")
    imported("--questions", write("question_id,Author\nq3,Bo\n"), "--column", "skills=")
    assert registered(sqlite_url) == {"q1": ["add", "carry"], "q2": ["sign"], "q3": []}


def test_a_markdown_fence_is_no_question(write):
    questions = read_questions(write("```csv\nquestion_id,skills\nq1,add\n```\n"))
    assert questions["question_id"].to_list() == ["q1"]


def timed(*times):
    rows = (f"ada,q{time},1,{time}\n" for time in times)
    return "student,question,correct,timestamp\n" + "".join(rows)


@pytest.mark.parametrize(
    "times", [(1714550400, 1714550460000), (1714550400000, 171455046000), (300000000, 400000000)]
)
def test_a_column_of_unix_times_has_one_unit(write, times):
    with pytest.raises(InvalidInputError, match="is not a Unix time"):
        read_history(write(timed(*times)))


@pytest.mark.parametrize("times", [(250000000, 120000000000, 800000000), (41000, 0, 17)])
def test_times_since_a_start_only_give_the_order(write, times):
    path = write(timed(*times))
    with pytest.raises(InvalidInputError, match="--dates elapsed"):
        read_history(path)
    assert answers_in(path, "question_id", "occurred_at", dates=Dates.ELAPSED) == [
        (f"q{time}", None) for time in sorted(times)
    ]


def test_a_time_of_zero_is_no_time(write):
    path = write("student,question,correct,timestamp\nada,q2,1,0\nada,q1,0,0\n")
    assert answers_in(path, "question_id", "occurred_at") == [("q2", None), ("q1", None)]


def test_points_typed_as_text_may_have_thousands(write):
    path = write(
        workbook_of(["Student", "Question", "Points", "Out of"], ["ada", "q", "1.500", 3000])
    )
    with pytest.raises(InvalidInputError, match="--decimal-mark"):
        read_history(path)
    assert answers_in(path, "score", decimal_mark=DecimalMark.COMMA) == [(0.5,)]


def test_ids_that_pandas_saved_as_floats(write, imported, sqlite_url):
    header = "student,question,correct,skill,date\n"
    floats = write(header + "21.0,4.0,1,9.0,2024-01-15\n")
    with pytest.raises(InvalidInputError, match=r"line 2: '21\.0' .* --ids whole"):
        imported(floats)
    assert answers_in(floats, ids=Ids.EXACT) == [("21.0", "4.0", 1)]
    imported(floats, "--ids", "whole")
    imported(write(header + "21,4,0,9,2024-04-15\n"))
    assert stored(sqlite_url, "student_id", "question_id", "skills") == [("21", "4", ["9"])] * 2


def test_ids_that_only_look_like_numbers_stay_apart(write):
    path = write("student,question,correct\n05,2.0,1\n5,2.1,1\n5,2.10,0\n")
    assert answers_in(path) == [("05", "2.0", 1), ("5", "2.1", 1), ("5", "2.10", 0)]


def test_a_groups_file_names_its_students_as_the_answers_do(write):
    path = write("student,class\n21.0,Year\u00a08\n")
    with pytest.raises(InvalidInputError, match="--ids whole"):
        read_groups(path, ReadOptions())
    assert read_groups(path, ReadOptions(ids=Ids.WHOLE)).rows() == [("21", "Year 8")]
    with pytest.raises(InvalidInputError, match="no student in a group"):
        read_groups(write("student,class\n21,\n"), ReadOptions())


def test_line_breaks_in_a_header(write):
    path = write('"Pupil\nID","Item\nID","Remark\n(if any)",Correct\nada,q1,,1\nbo,q1,,?\n')
    assert answers_in(path) == [("ada", "q1", 1)]
    assert lines_by_reason(report_of(path)) == {"refused: the mark cannot be read": [6]}


def test_comments_in_a_tracking_log(write):
    first, second = (json_lines(log_line(minute=n, grade=n, max_grade=1)) for n in (0, 1))
    report = report_of(write(f"# Monday\n#\n# Early\n{first}\n# Late\n{second}"))
    assert (report.taken, report.problems) == (2, {})


def test_a_check_from_an_unknown_source_is_refused(write):
    path = write(json_lines(log_line(source="SERVER", grade=1, max_grade=1)))
    assert report_of(path).count("refused") == 1


def test_json_that_is_cut_short_is_named_as_the_cause(write):
    with pytest.raises(InvalidInputError, match="no JSON object that can be read"):
        read_history(write('{"sensor": "s", "data": [{"type": "GradeEvent"},]}\n'))


@pytest.mark.parametrize(
    "grades", [(0, 1, 1), (0, 0, 0), (0, 0.5, 0.33)], ids=["highest", "first", "average"]
)
def test_an_open_edx_attempt_has_its_own_result(write, grades):
    lines, statements = [], []
    for n, (grade, right) in enumerate(zip(grades, (False, True, False), strict=True), 1):
        parts = {"p1_2_1": {"correctness": "correct" if right else "incorrect"}}
        lines.append(log_line(minute=n, attempts=n, grade=grade, max_grade=1, correct_map=parts))
        statements.append(open_edx_answer(grade, right, attempt=n, minute=n))
    for records in (lines, statements):
        assert answers_in(write(json_lines(*records)), "score") == [(0,), (1,), (0,)]


@pytest.mark.parametrize(
    ("attempts", "states", "score"),
    [
        (1, ["correct", "incorrect"], 0.75),
        ("1", ["correct", "incorrect"], 0.75),
        (2, ["correct", "Incorrect"], 0.25),
        (2, ["Correct", "unknown"], 0.25),
    ],
)
def test_an_open_edx_attempt_is_scored_however_it_is_spelt(write, attempts, states, score):
    parts = {f"p{n}": {"correctness": state} for n, state in enumerate(states)}
    line = log_line(attempts=attempts, grade=3, max_grade=4, correct_map=parts)
    assert answers_in(write(json_lines(line)), "score") == [(score,)]


def test_a_moodle_blank_is_no_answer(write):
    path = write(json.dumps([moodle_answer(1, None), moodle_answer(2, False)]))
    assert answers_in(path, "score") == [(0,)]
    assert lines_by_reason(report_of(path)) == {"skipped: left blank": [1]}


def test_a_moodle_question_is_one_in_every_quiz(write):
    path = write(json.dumps([moodle_answer(1, True), moodle_answer(1, False, minute=9, quiz=11)]))
    first, second = answers_in(path, "question_id")
    assert first == second


def test_a_moodle_statement_sent_again_with_another_mark_regrades(write, imported, sqlite_url):
    imported(write(json.dumps([moodle_answer(1, True), moodle_answer(2, False)])))
    counts = imported(write(json.dumps([moodle_answer(1, True), moodle_answer(2, True)])))
    assert (counts["new"], counts["corrected"], counts["refused"]) == (0, 1, 0)
    assert stored(sqlite_url, "score") == [(1,), (1,)]
