"""The tables of other systems that the shared reader can take."""

import re
from collections.abc import Callable, Sequence

import polars as pl

from learntrace.formats.readers.cells import missing
from learntrace.formats.readers.table import Vocabulary
from learntrace.formats.rows import skip
from learntrace.formats.sources.plain import FIELDS
from learntrace.formats.sources.source import Slot, Source

_BLANK = skip("left blank", pl.col("answer").is_null() & (pl.col("score").fill_null(0) == 0))


def _marked_by(pattern: str) -> Callable[[Sequence[str]], list[Slot]]:
    """Forms head a question's answers with its title, and its marks with a pattern around that."""

    def slots(header: Sequence[str]) -> list[Slot]:
        found: list[Slot] = []
        for place, name in enumerate(header):
            if title := re.fullmatch(pattern, name, re.IGNORECASE | re.DOTALL):
                namesakes = sum(slot.text == title[1] for slot in found)
                question = f"{title[1]} ({namesakes + 1})" if namesakes else title[1]
                answers = [at for at, other in enumerate(header) if other == title[1]]
                answer = min(answers, key=lambda at: abs(place - 1 - at), default=place)
                found.append(Slot({"score": place, "answer": answer}, question, title[1]))
        return found

    return slots


def _canvas_slots(header: Sequence[str]) -> list[Slot]:
    """`ID: text` heads the answers, and the full marks head the marks."""
    return [
        Slot({"answer": place, "score": place + 1}, question[1], question[2], header[place + 1])
        for place, name in enumerate(header[:-1])
        if (question := re.fullmatch(r"([0-9]+): ?(.*)", name, re.DOTALL))
    ]


_BLACKBOARD = {
    "text": "Question",
    "answer": "Answer",
    "max_score": "Possible Points",
    "auto": "Auto Score",
    "manual": "Manual Score",
}


def _blackboard_slots(header: Sequence[str]) -> list[Slot]:
    places = {name.casefold(): place for place, name in enumerate(header)}
    slots: list[Slot] = []
    while True:
        names = {
            field: f"{name} {len(slots) + 1}".casefold() for field, name in _BLACKBOARD.items()
        }
        if not places.keys() >= set(names.values()):
            return slots
        slots.append(Slot({field: places[name] for field, name in names.items()}))


def _blackboard_cells() -> dict[str, pl.Expr]:
    # Its "Question ID" is only a place, which differs between students where the order is random.
    return {
        "question": pl.col("text"),
        "score": pl.when(missing("manual")).then("auto").otherwise("manual"),
        "answer": pl.col("answer").replace("<Unanswered>", None),
        "order": pl.lit("0"),  # so that a mark given later is a regrade
    }


def _anki_cells() -> dict[str, pl.Expr]:
    # 0 is a card that was moved by hand, 1 is Again, and the rest are kinds of success.
    rating = pl.col("rating").str.normalize("NFKC").cast(pl.Float64, strict=False)
    mark = rating.replace_strict([0.0, 1.0, 2.0, 3.0, 4.0], list("-0111"), default="?")
    return {"correct": pl.when(~missing("rating")).then(mark)}


EXPORTS = (
    Source(
        "Canvas's student analysis",
        Vocabulary(
            {"student": "id", "time": "submitted", "order": "attempt", "right": "n_correct"}
        ),
        ("student", "time", "right"),
        _canvas_slots,
        rules=(_BLANK,),
    ),
    Source(
        "Blackboard's results",
        Vocabulary(
            {"student": "username"} | {f: name.replace(" ", "") for f, name in _BLACKBOARD.items()}
        ),
        ("student", *_BLACKBOARD),
        cells=_blackboard_cells,
        rules=(_BLANK,),
        in_quiz=True,
    ),
    Source(
        "Blackboard's results by user",
        Vocabulary({"student": "username"}),
        ("student",),
        _blackboard_slots,
        _blackboard_cells,
        rules=(_BLANK,),
        in_quiz=True,
    ),
    Source(
        "a Google Forms quiz",
        Vocabulary({"student": "username email_address email", "time": "timestamp"}),
        ("time",),
        _marked_by(r"(.*?)\s*\[score\]"),
        lambda: {"score": pl.col("score").str.replace(r"^(-+\s*/.*|.*/\s*0([.,]0+)?)$", "-")},
        rules=(_BLANK,),
        in_quiz=True,
    ),
    Source(
        "a Microsoft Forms quiz",
        Vocabulary({"student": "email", "time": "completion_time"}),
        ("time",),
        _marked_by(r"points - (.*)"),
        rules=(skip("an anonymous student", pl.col("student") == "anonymous"), _BLANK),
        in_quiz=True,
        best_is_full=True,
    ),
    Source(
        "an Anki review log",
        Vocabulary(
            {
                "student": "user_id",
                "question": "card_id cid",
                "time": "review_time id",
                "rating": "review_rating ease",
                "duration_ms": "review_duration time",
            }
        ),
        ("question", "time", "rating"),
        cells=_anki_cells,
    ),
    Source(
        "ASSISTments' 2017 export",
        Vocabulary(
            {
                **FIELDS.names,
                "original": "original",
                "scaffold": "scaffold",
                "score": "",
                "hints": "hint_count",
            }
        ),
        ("student", "question", "correct", "original", "scaffold"),
        rules=(skip("a scaffolding step, not an original problem", pl.col("original") == "0"),),
    ),
)
# It lacks a plain table's question, so it is tried only after that.
PYBKT = Source(
    "pyBKT's layout",
    Vocabulary(
        {"student": "user_id", "skills": "skill_name", "correct": "correct", "order": "order_id"}
    ),
    ("student", "skills", "correct"),
    cells=lambda: {
        "question": pl.col("skills").str.normalize(),
        "correct": pl.col("correct").replace("-1", None),
    },
)
