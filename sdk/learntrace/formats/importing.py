"""Stores what has been read from files, straight in the database."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import batched

import polars as pl

from learntrace.engine.tracer import Tracer
from learntrace.formats import meeting
from learntrace.formats.as_events import as_events
from learntrace.formats.identity import CLASH
from learntrace.formats.reading import Reading
from learntrace.formats.report import Outcome
from learntrace.formats.sources.logs import NO_TARGET
from learntrace.process import clock
from learntrace.store import catalog, describing, log, merges, scans
from learntrace.store.catalog import Entry
from learntrace.store.transaction import Mode
from learntrace.types.events import (
    Event,
    MergeEvent,
    RegradeEvent,
    ResponseEvent,
    RetractionEvent,
    VoidEvent,
    fresh,
    order_of,
)
from learntrace.types.inputs import Question
from learntrace.types.results import Outcome as Fate

EVENTS_AT_ONCE = 10_000
CORRECTIONS_AT_ONCE = 200
# The model steps a batch's students side by side, so a batch holds short runs of many.
RUN_LENGTH = 50


@dataclass
class Imported:
    new: int = 0
    already_stored: int = 0
    corrected: int = 0  # by a changed mark, a rescoring or a voiding
    erased: int = 0  # blocked by an erasure of their student


class Importer:
    def __init__(self, tracer: Tracer, tenant: str, reading: Reading) -> None:
        self._tracer, self._tenant, self._reading = tracer, tenant, reading
        self._counts = Imported()

    def run(self, progress: Callable[[int], None] = lambda rows: None) -> Imported:
        """Each batch commits by itself. After a crash, the same import adds only the rest."""
        asides = self._reading.asides
        for some in batched(sorted(asides.voids), EVENTS_AT_ONCE, strict=False):
            void = partial(VoidEvent, tenant=self._tenant, recorded_at=clock.now())
            self._correct([void(event_id=target) for target in some])
        self._tracer.write(partial(describing.describe, tenant=self._tenant, news=asides.questions))
        for answers in self._reading.answers():
            for lms in answers["export_of"].drop_nulls().unique():
                answers = self._without_live_ones(answers, lms)
            run = pl.int_range(pl.len()).over("student_id") // RUN_LENGTH
            for rows in answers.sort(run, maintain_order=True).iter_slices(EVENTS_AT_ONCE):
                self._store(rows)
                progress(rows.height)
        for first in range(0, len(asides.rescores), CORRECTIONS_AT_ONCE):
            self._rescore(range(first, min(first + CORRECTIONS_AT_ONCE, len(asides.rescores))))
        return self._counts

    def _without_live_ones(self, answers: pl.DataFrame, lms: str) -> pl.DataFrame:
        """Those that were sent already take the export's marks, and join its ids to theirs."""
        own = answers.with_row_index("place").filter(export_of=lms)
        rows = list(map(meeting.Row._make, own.select(meeting.Row._fields).iter_rows()))
        times, margin = [row.occurred_at for row in rows], meeting.FURTHEST_ZONE
        with self._tracer.transaction(Mode.SCAN) as transaction:
            span = min(times) - margin, max(times) + margin
            sent = scans.sent_between(transaction, self._tenant, *span, meeting.LIVE_IDS[lms])
            entries = catalog.read_entries(transaction, self._tenant, None) if sent else {}
            merged = merges.present(transaction, self._tenant, {row.student_id for row in rows})
        if not sent:
            return answers
        rows = [row._replace(student_id=merged.get(row.student_id, row.student_id)) for row in rows]
        if lms == "moodle":
            same = {id_: one.same_as for id_, one in entries.items() if one.same_as}
            met = meeting.meet_moodle(rows, sent, same, self._reading.options.live_slots)
        else:
            met = meeting.meet_openedx(rows, sent)
        joins = [
            MergeEvent(merged=old, into=new, **fresh(self._tenant))
            for old, new in met.students.items()
            if old != new
        ]
        self._tracer.apply(joins, live=False)
        questions = [Question(old, same_as=new) for old, new in met.questions.items()]
        self._tracer.write(
            partial(catalog.register_questions, name=self._tenant, questions=questions)
        )
        self._take_marks(own, met.twins)
        courses = {own["student_id"][at]: twin.course for at, twin in met.twins.items()}
        course = pl.col("student_id").replace_strict(courses, default=None, return_dtype=pl.String)
        is_twin = pl.int_range(pl.len()).is_in(own["place"].gather(list(met.twins)).to_list())
        return answers.filter(~is_twin).with_columns(pl.col("course").fill_null(course))

    def _take_marks(self, rows: pl.DataFrame, twins: Mapping[int, scans.Sent]) -> None:
        students = list({twin.student_id for twin in twins.values()})
        with self._tracer.transaction(Mode.READ) as transaction:
            logs = log.read(transaction, self._tenant, students)
            in_force = log.read_corrections(transaction, self._tenant, students)
        stored = {row[:2] for own in logs.values() for row in own}
        marks = rows.select("event_id", "score").rows()
        regrades, doubles = [], []
        for place, (student, event_id, _, sent_score, *_) in twins.items():
            own_id, score = marks[place]
            correction = in_force.get(student, {}).get(event_id)
            now = _time_to_outlast(correction)
            if score == sent_score or (correction and correction.score in (None, score)):
                self._counts.already_stored += 1
            else:
                regrades.append(self._regrade(student, event_id, score, now))
            if (student, own_id) in stored:  # it was imported before it was sent
                doubles.append(
                    RetractionEvent(
                        tenant=self._tenant,
                        student_id=student,
                        event_id=own_id,
                        occurred_at=now,
                        recorded_at=now,
                    )
                )
        self._tracer.apply(doubles, live=False)
        self._correct(regrades)

    def _store(self, rows: pl.DataFrame) -> None:
        answers = as_events(rows, self._tenant)
        applied = self._tracer.apply(answers, live=False)
        new = applied.stored - applied.corrected
        self._counts.new += new
        self._counts.already_stored += len(answers) - new - applied.erased - len(applied.conflicts)
        self._counts.corrected += applied.corrected
        self._counts.erased += applied.erased
        if applied.conflicts:
            conflicts = [one for one in answers if applied.outcome(one) is Fate.CONFLICT]
            place_of = {id(answer): place for place, answer in enumerate(answers)}
            self._resolve(conflicts, rows[[place_of[id(answer)] for answer in conflicts]])

    def _resolve(self, conflicts: list[ResponseEvent], rows: pl.DataFrame) -> None:
        """Another mark for the same attempt is a regrade. Any other difference is refused."""
        students = list({answer.student_id for answer in conflicts})
        with self._tracer.transaction(Mode.READ) as transaction:
            logged = log.find(transaction, self._tenant, conflicts)
            in_force = log.read_corrections(transaction, self._tenant, students)
        regrades = []
        places = rows.select("regradable", "file", "line").rows()
        for answer, (regradable, file, line) in zip(conflicts, places, strict=True):
            first = logged.get((answer.student_id, answer.event_id))
            correction = in_force.get(answer.student_id, {}).get(answer.event_id)
            if not regradable or first is None or first.question_id != answer.question_id:
                self._reading.report.taken -= 1
                self._reading.files[file].add(Outcome.REFUSED, CLASH, [line])
            elif correction and correction.score in (None, answer.score):
                self._counts.already_stored += 1
            else:
                now = _time_to_outlast(correction)
                regrades.append(
                    self._regrade(answer.student_id, answer.event_id, answer.score, now)
                )
        self._correct(regrades)

    def _rescore(self, places: Collection[int]) -> None:
        """Looks in the log, since the answer may have come from an earlier day's file."""
        rescores = [self._reading.asides.rescores[place] for place in places]
        students = list({rescore.student_id for rescore, _, _ in rescores})
        with self._tracer.transaction(Mode.READ) as transaction:
            merged = merges.present(transaction, self._tenant, students)
            logs = log.read(
                transaction, self._tenant, list({merged.get(id_, id_) for id_ in students})
            )
            entries = catalog.read_entries(
                transaction, self._tenant, {one.question_id for one, *_ in rescores}
            )
        regrades = []
        for (student, question, score, time), report, line in rescores:
            student, ids = (
                merged.get(student, student),
                (question, entries.get(question, Entry()).same_as),
            )
            earlier = [
                order_of(one.occurred_at, one.recorded_at, one.event_id)
                for one in logs[student]
                if one.question_id in ids and one.occurred_at and one.occurred_at <= time
            ]
            if earlier:
                regrades.append(
                    self._regrade(student, max(earlier)[2], score, min(time, clock.now()))
                )
            else:
                report.add(Outcome.SKIPPED, NO_TARGET, [line])
        self._correct(regrades)

    def _regrade(self, student: str, event_id: str, score: float, time: datetime) -> RegradeEvent:
        # Its own time serves for both, so that the same rescoring read again changes nothing.
        return RegradeEvent(
            tenant=self._tenant,
            student_id=student,
            event_id=event_id,
            score=score,
            occurred_at=time,
            recorded_at=time,
        )

    def _correct(self, corrections: Sequence[Event]) -> None:
        if corrections:
            self._counts.corrected += self._tracer.apply(corrections, live=False).stored


def _time_to_outlast(correction: log.Correction | None) -> datetime:
    return max(clock.now(), correction.outlasted_at) if correction else clock.now()
