"""Stores what has been read from files, straight in the database."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import batched, compress

import polars as pl

from learntrace.engine.tracer import Tracer
from learntrace.formats.identity import CLASH
from learntrace.formats.reading import Reading
from learntrace.formats.report import Outcome
from learntrace.formats.sources.logs import NO_TARGET
from learntrace.process import clock
from learntrace.store import log
from learntrace.store.transaction import Mode
from learntrace.types.events import Event, RegradeEvent, ResponseEvent, VoidEvent, order_of
from learntrace.types.results import Outcome as Fate

EVENTS_AT_ONCE = 10_000
CORRECTIONS_AT_ONCE = 200
# The model steps a batch's students side by side, so a batch holds short runs of many.
RUN_LENGTH = 50

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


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
        corrections = self._reading.corrections
        for some in batched(sorted(corrections.voids), EVENTS_AT_ONCE, strict=False):
            void = partial(VoidEvent, tenant=self._tenant, recorded_at=clock.now())
            self._correct([void(event_id=target) for target in some])
        for answers in self._reading.answers():
            run = pl.int_range(pl.len()).over("student_id") // RUN_LENGTH
            for rows in answers.sort(run, maintain_order=True).iter_slices(EVENTS_AT_ONCE):
                self._store(rows)
                progress(rows.height)
        for first in range(0, len(corrections.rescores), CORRECTIONS_AT_ONCE):
            self._rescore(range(first, min(first + CORRECTIONS_AT_ONCE, len(corrections.rescores))))
        return self._counts

    def _store(self, rows: pl.DataFrame) -> None:
        answers = as_events(rows, self._tenant)
        for answer in compress(answers, rows["statement"].to_list()):
            answer.statement = True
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
                now = max(clock.now(), correction.outlasted_at) if correction else clock.now()
                regrades.append(
                    self._regrade(answer.student_id, answer.event_id, answer.score, now)
                )
        self._correct(regrades)

    def _rescore(self, places: Collection[int]) -> None:
        """Looks in the log, since the answer may have come from an earlier day's file."""
        rescores = [self._reading.corrections.rescores[place] for place in places]
        students = list({rescore.student_id for rescore, _, _ in rescores})
        with self._tracer.transaction(Mode.READ) as transaction:
            logs = log.read(transaction, self._tenant, students)
        regrades = []
        for (student, question, score, time), report, line in rescores:
            earlier = [
                order_of(one.occurred_at, one.recorded_at, one.event_id)
                for one in logs[student]
                if one.question_id == question and one.occurred_at and one.occurred_at <= time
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


def as_events(rows: pl.DataFrame, tenant: str) -> list[ResponseEvent]:
    """Their rising `recorded_at` keeps the order of rows whose times tie or are unknown."""
    # Polars is slow to make Python's lists and zoned times, so it hands over text and numbers.
    columns = rows.select(
        "student_id",
        "event_id",
        "question_id",
        "score",
        pl.col("skills").list.join("\0"),
        pl.col("occurred_at").dt.epoch("us").cast(pl.Duration("us")),
        "duration_s",
        "hints",
        "choice",
    )
    tags = {text: tuple(text.split("\0")) if text else () for text in columns["skills"].unique()}
    return [
        ResponseEvent(
            tenant=tenant,
            student_id=student,
            event_id=event_id,
            question_id=question,
            score=score,
            skills=tags[skills],
            occurred_at=(time := None if epoch is None else _EPOCH + epoch),
            recorded_at=clock.stamp(time),
            duration_s=duration_s,
            hints=hints,
            choice=choice,
        )
        for student, event_id, question, score, skills, epoch, duration_s, hints, choice in zip(
            *(column.to_list() for column in columns), strict=True
        )
    ]
