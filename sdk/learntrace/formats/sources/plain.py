"""A table with one answer in each row, and a mark book with one student in each."""

import re
from unicodedata import normalize

import polars as pl

from learntrace.formats.options import ReadOptions
from learntrace.formats.readers import cells
from learntrace.formats.readers.table import Table, Vocabulary, simplified
from learntrace.formats.rows import refuse, skip
from learntrace.formats.sources.source import Slot, Source
from learntrace.types.errors import InvalidInputError

QUESTION_NAMES = (
    "question_id problem_id item_id exercise_id task_id qid content_id "
    "question problem item exercise problem_name question_name"
)
SKILL_NAMES = (
    "skills skill_ids skill_id skill skill_name skill_names kcs kc kc_id "
    "knowledge_components knowledge_component concepts concept_id concept tags topics topic "
    "learning_objectives learning_objective objectives objective learning_outcomes "
    "learning_outcome competencies competency standards standard"
)
FIELDS = Vocabulary(
    {
        "student": "student_id user_id learner_id anon_student_id pupil_id uid student user "
        "learner pupil username email email_address",
        "question": QUESTION_NAMES,
        "correct": "correct is_correct correctness answered_correctly was_correct success "
        "outcome result",
        "score": "score points points_earned mark marks grade raw_score",
        "max_score": "max_score max_points points_possible max_mark max_marks max_grade out_of "
        "maximum max",
        "skills": SKILL_NAMES,
        "time": "occurred_at timestamp answered_at submitted_at date_answered datetime "
        "completed_at created_at time_created start_time ts time",
        "date": "date",
        "duration_s": "duration_s duration_sec duration_seconds time_taken_s duration",
        "duration_ms": "duration_ms response_time_ms ms_first_response",
        "hints": "hints hint_count hints_used",
        "event_id": "event_id",
        "choice": "choice chosen_option selected_option selected_answer user_answer answer_value",
        "course": "course_id course",
    }
)
PLAIN = Source("a table of answers", FIELDS, ("student", "question", "correct|score"))

_NO_QUESTION = re.compile(
    "(first|last|full|given|family|sur|student|user)?(name|id)|email(address)?|sex|gender|age|year|"
    "class|group|section|.*(total|average|percent|percentage)|total.*|sum|mean|rank|grade|score|"
)
_IS_SUMMARY = pl.col("student").str.contains(
    r"(?i)^((class |grand )?(totals?|average|mean)|sum):?$"
)
_OUT_OF = re.compile(
    r"(.*?\S)\s*(?:/|\((?:/|max\.?|out of)?)\s*"
    r"([0-9]+(?:[.,][0-9]+)?)\s*(?:pts?|points?|marks?)?\)?",
    re.IGNORECASE,
)


def mark_book(table: Table, options: ReadOptions) -> Source | None:
    """Its questions are the columns that hold marks alone."""
    known = FIELDS.find(table.header, options.columns)
    if "student" not in known or known.keys() & {"question", "correct"}:
        return None
    others = {
        str(place): place
        for place, name in enumerate(table.header)
        if place not in known.values() and not _NO_QUESTION.fullmatch(simplified(name))
    }
    sample = next(table.chunks(others | {"student": known["student"]}), pl.DataFrame())
    is_timed = bool(known.keys() & {"time", "date"})
    if sample.is_empty() or (not is_timed and sample["student"].n_unique() < 0.75 * len(sample)):
        return None
    slots = []
    for column, place in others.items():
        texts = sample.filter(~cells.missing(column))[column]
        marks = cells.read_column(texts.to_frame(), column, cells.score, pl.Float64())
        if marks.count() >= 0.5 * len(texts):
            given = _OUT_OF.fullmatch(normalize("NFKC", name := table.header[place]))
            slots.append(
                Slot(
                    {"score": place}, given[1] if given else name, None, given[2] if given else None
                )
            )
    if len(slots) < 2:
        return None
    if len({slot.question for slot in slots}) < len(slots):
        raise InvalidInputError("two of its questions' columns have one name; rename one")
    rest = Vocabulary(
        {field: FIELDS.names[field] for field in ("student", "time", "date", "course")}
    )
    return Source(
        "a mark book",
        rest,
        ("student",),
        lambda _: slots,
        lambda: {"score": pl.when(~_IS_SUMMARY).then("score")},  # or a sum looks like points
        (skip("a row of totals", _IS_SUMMARY), refuse("no student", pl.col("student").is_null())),
        in_quiz=True,
    )
