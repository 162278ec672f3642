"""Finds an export's answers among those that the same LMS has sent live, under other ids."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from learntrace.store.scans import Sent
from learntrace.types.errors import InvalidInputError
from learntrace.xapi.moodle import NAME_TAG

# What the ids of each LMS's live questions hold.
LIVE_IDS = {"moodle": "/question/question.php?", "openedx": "/xblock/"}
FURTHEST_ZONE = timedelta(hours=15)


class Row(NamedTuple):
    student_id: str
    question_id: str
    score: float
    occurred_at: datetime
    attempt: str | None
    name_tag: int | None


class Met(NamedTuple):
    twins: dict[int, Sent]  # by a row's place
    students: dict[str, str]  # from the export's ids to the live ones
    questions: dict[str, str]


type Attempt = tuple[dict[int, int], list[Sent]]  # rows' places by slot, and what was sent


def meet_openedx(rows: Sequence[Row], sent: Sequence[Sent]) -> Met:
    """Both have the problem's id, and the time to the microsecond."""
    found = defaultdict(list)
    for one in sent:
        found[one.question_id.rpartition("/xblock/")[2], one.occurred_at].append(one)
    keys = [(row.question_id, row.occurred_at) for row in rows]
    counts = Counter(keys)
    twins = {
        at: found[key][0] for at, key in enumerate(keys) if counts[key] == len(found[key]) == 1
    }
    students = {rows[at].student_id: twin.student_id for at, twin in twins.items()}
    return Met(
        twins, students, {rows[at].question_id: twin.question_id for at, twin in twins.items()}
    )


def meet_moodle(
    rows: Sequence[Row], sent: Sequence[Sent], questions: dict[str, str], live_slots: Sequence[int]
) -> Met:
    """A report has minutes, names and slots. `questions` has the question that an id stands for."""
    attempts, students = _attempts(rows, sent)
    slot_ids = {_slot(row): row.question_id for row in rows}
    known = {questions[id_]: slot for slot, id_ in slot_ids.items() if id_ in questions}
    slots = _slots(rows, attempts, questions, known, sorted(live_slots or slot_ids))
    twins = {
        places[slot]: one
        for places, own in attempts
        for one in own
        if (slot := slots[questions.get(one.question_id, one.question_id)]) in places
    }
    return Met(
        twins, students, {slot_ids[slot]: id_ for id_, slot in slots.items() if slot in slot_ids}
    )


def _minute(time: datetime) -> datetime:
    return time.replace(second=0, microsecond=0)


def _slot(row: Row) -> int:
    return int(row.question_id.rpartition("/")[2])


def _attempts(rows: Sequence[Row], sent: Sequence[Sent]) -> tuple[list[Attempt], dict[str, str]]:
    live: dict[tuple[object, datetime], dict[object, list[Sent]]] = defaultdict(dict)
    for one in sent:
        minute = _minute(one.occurred_at)
        tag = json.loads(one.context or "{}").get(NAME_TAG)
        for who in (one.student_id, tag):
            live[who, minute].setdefault((one.student_id, one.occurred_at), []).append(one)
    senders = {one.student_id for one in sent}
    reported: dict[tuple[object, ...], dict[int, int]] = defaultdict(dict)
    for place, row in enumerate(rows):
        reported[row.student_id, row.attempt][_slot(row)] = place

    def candidates(row: Row, shift: timedelta = timedelta()) -> list[list[Sent]]:
        minute = _minute(row.occurred_at) + shift
        keys = (row.student_id, minute), (row.name_tag or "", minute)
        return next((list(live[key].values()) for key in keys if key in live), [])

    attempts: list[Attempt] = []
    students: dict[str, str] = {}
    firsts = [rows[min(places.values())] for places in reported.values()]
    for places, row in zip(reported.values(), firsts, strict=True):
        if found := candidates(row):
            student = found[0][0].student_id
            if len(found) > 1 or students.setdefault(row.student_id, student) != student:
                raise _unclear(row)
            attempts.append((places, found[0]))
        elif row.student_id not in senders and (None, _minute(row.occurred_at)) in live:
            raise _unclear(row)  # a statement without a name may be this student's
    if len(set(students.values())) < len(students):
        raise _unclear(firsts[0])
    shifts = (timedelta(minutes=15 * step) for step in range(-60, 61) if step)
    best = max(shifts, key=lambda shift: sum(bool(candidates(row, shift)) for row in firsts[:200]))
    if sum(bool(candidates(row, best)) for row in firsts) > max(len(attempts), len(firsts) / 2):
        raise InvalidInputError(
            f"the report's attempts were sent live {best / timedelta(hours=1):+g} hours from its "
            "times; give the --timezone in which Moodle showed it"
        )
    return attempts, students


def _unclear(row: Row) -> InvalidInputError:
    return InvalidInputError(
        f"the report's attempts around {row.occurred_at:%F %R} UTC cannot be told apart among "
        "those that were sent live; give it a column of Moodle's user ids, with --column "
        "student=HEADER, or first run `learntrace merge-students ADDRESS --into ID`"
    )


def _slots(
    rows: Sequence[Row],
    attempts: list[Attempt],
    questions: dict[str, str],
    known: dict[str, int],
    slots: list[int],
) -> dict[str, int]:
    """Each live question's slot. They are sent in the slots' order, and right means full marks."""
    order: TopologicalSorter[str] = TopologicalSorter()
    misfits: Counter[tuple[str, int]] = Counter()
    for places, own in attempts:
        ids = [questions.get(one.question_id, one.question_id) for one in own]
        order.add(ids[0])
        for earlier, later in pairwise(ids):
            order.add(later, earlier)
        for id_, one in zip(ids, own, strict=True):
            for slot in slots:
                fits = slot in places and (rows[places[slot]].score == 1) == (one.score == 1)
                misfits[id_, slot] += not fits
    try:
        live = list(order.static_order())
    except CycleError:
        live = [""] * (len(slots) + 1)
    if len(live) > len(slots):
        raise InvalidInputError(
            "the quiz has random or reordered questions, so its slots cannot be matched with the "
            "answers that were sent live; import only attempts that were not sent"
        )

    @cache
    def best(question: int, first: int) -> list[tuple[float, tuple[int, ...]]]:
        """The two best ways to place the questions from this one on, in the slots from `first`."""
        if question == len(live) or first == len(slots):
            return [(0, ())] if question == len(live) else []
        id_, slot = live[question], slots[first]
        may = known.get(id_, slot) == slot and (id_ in known or slot not in known.values())
        rest = best(question + 1, first + 1) if may else []
        here = [(misfits[id_, slot] + cost, (slot, *others)) for cost, others in rest]
        return sorted(here + best(question, first + 1))[:2]

    ways = best(0, 0)
    if not ways or (len(ways) > 1 and ways[0][0] == ways[1][0]):
        raise InvalidInputError(
            f"its marks do not show which {len(live)} slots are sent live; name each with "
            "--live-slot N. The plugin marks choice, true/false, matching, gap-select and "
            "numerical questions"
        )
    return dict(zip(live, ways[0][1], strict=True))
