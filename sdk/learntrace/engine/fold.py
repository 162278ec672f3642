"""The second stage of `apply`: works out students' new states. It reads, and never writes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import batched
from operator import attrgetter
from typing import NamedTuple

from learntrace.engine.dedupe import News
from learntrace.engine.run import Folded, Run, run
from learntrace.engine.scope import Scope, look_up_together
from learntrace.engine.steps import Step, steps_of, whole_steps
from learntrace.model.runtime import Model
from learntrace.model.state import State
from learntrace.store import log
from learntrace.store.catalog import Entry
from learntrace.store.log import Logged
from learntrace.store.states import why_deferred
from learntrace.tutoring import calibration
from learntrace.tutoring.calibration import Sums
from learntrace.types.changes import Cause

# Whole logs are read for this many students at a time, which bounds a refold's memory.
REFOLDS_AT_ONCE = 200
# A refold of more answers than this would hold up the other students of its transaction.
LONG_LOG = 1000

type Folds = dict[str, Folded]  # by student


class HeadStart(NamedTuple):
    """The only student's log as it was folded a moment ago, without any lock."""

    model: Model
    steps: list[Step]
    folded: Folded


def fold(
    batch: Sequence[News],
    rebuild: Collection[str] = (),
    *,
    defer: bool = False,
    head: HeadStart | None = None,
) -> list[Folds]:
    """For each tenant, the students whose state must change. One that moves on changes in place."""
    look_up_together([news.scope for news in batch], [news.tags for news in batch])
    found = []
    onward: dict[Model, list[tuple[Folds, str, Run]]] = defaultdict(list)
    for news in batch:
        scope, stored = news.scope, news.scope.stored
        scope.tag(news.tags)
        usable = {
            student: one.state
            for student, one in stored.items()
            if one.state and one.model_id == scope.label
        }
        new_steps = {
            student: steps_of(scope, responses, news.corrections.get(student))
            for student, responses in news.responses.items()
        }
        from_start = {
            *rebuild,
            *stored.keys() - usable.keys(),
            *_rewritten(news, new_steps, usable),
        }
        # Only their logs can tell whether these students answered a question that was retagged.
        older_tags = {
            student
            for student in usable
            if scope.retagged or stored[student].tags_version < scope.tags_version
        }
        found.append(folds := _refold(news, from_start, older_tags, defer, head))
        onward[scope.model] += (
            (folds, id_, Run(scope, usable.get(id_) or State(), new_steps.get(id_, [])))
            for id_ in sorted((new_steps.keys() | older_tags) - folds.keys())
        )
    for own in onward.values():
        for (folds, student, _), folded in zip(own, run([one for *_, one in own]), strict=True):
            folds[student] = folded
    for news, folds in zip(batch, found, strict=True):
        for student in folds.keys() & [*news.cutoffs, *news.erasures]:
            folds[student].state.erased = True
    return found


def change_in_sums(folded: Collection[Folded]) -> Sums:
    return calibration.summed(
        [tally for one in folded for tally in one.tallies.values()],
        [tally for one in folded for tally in one.old_tallies.values()],
    )


def _refold(
    news: News, from_start: set[str], older_tags: set[str], defer: bool, head: HeadStart | None
) -> Folds:
    scope, folds = news.scope, {}

    def defers(student: str, answers: int, logged: list[Logged]) -> bool:
        # An erasure must take the student's tallies and mastery with it.
        if deferred := defer and answers > LONG_LOG and student not in news.erasures:
            cause = _cause(news, student, logged)
            folds[student] = Folded(
                State(answers=answers), (), {}, {}, [], deferred=True, cause=cause
            )
        return deferred

    for student in from_start if not head else ():
        if (stored := scope.stored.get(student)) and stored.state:
            defers(student, stored.state.answers, [])
    students = sorted((from_start | older_tags) - folds.keys())
    for some in batched(students, REFOLDS_AT_ONCE, strict=False):
        logs, runs = log.read(scope.transaction, scope.tenant, some), {}
        for student, steps in whole_steps(news, some, logs).items():
            if student not in from_start and not _catalogs_cause(scope, student, logs[student]):
                continue
            if head and head.model is scope.model and head.steps == steps[: len(head.steps)]:
                runs[student] = Run(scope, deepcopy(head.folded.state), steps[len(head.steps) :])
            elif not defers(student, len(steps), logs[student]):
                runs[student], head = Run(scope, State(), steps), None
        for student, one in zip(runs, run(list(runs.values())), strict=True):
            folds[student] = one._replace(
                skills=one.state.skills,
                tallies=head.folded.tallies | one.tallies if head else one.tallies,
                old_tallies={row.event_id: row.tally for row in logs[student] if row.tally},
                refolded=True,
                cause=_cause(news, student, logs[student]),
            )
    return folds


def _rewritten(
    news: News, new_steps: Mapping[str, list[Step]], states: Mapping[str, State]
) -> Iterator[str]:
    """The students whose past the news change: by an erasure, a correction or a late answer."""
    yield from news.erasures
    for student, corrected in news.corrected.items():
        if corrected.keys() - {event.event_id for event in news.responses.get(student, ())}:
            yield student
    for student, steps in new_steps.items():
        if steps and student in states and steps[0].order < states[student].last:
            yield student


def _cause(news: News, student: str, logged: list[Logged]) -> Cause | None:
    if student in news.corrected:
        return Cause.REGRADE
    stored = news.scope.stored.get(student)
    earlier = stored and (why_deferred(stored) or _catalogs_cause(news.scope, student, logged))
    return earlier or (None if student in news.responses else Cause.REFOLD)


def _catalogs_cause(scope: Scope, student: str, logged: list[Logged]) -> Cause | None:
    """Why a question that the student answered has changed since their state was folded."""
    entries = (scope.entries[question] for question in {row.question_id for row in logged})
    newest = max(entries, key=attrgetter("tags_version"), default=Entry())
    return newest.cause if newest.tags_version > scope.stored[student].tags_version else None
