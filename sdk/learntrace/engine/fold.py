"""The second stage of `apply`: works out students' new states. It reads, and never writes."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from math import inf
from operator import attrgetter
from typing import NamedTuple

from learntrace.engine import checkpoints
from learntrace.engine.dedupe import News
from learntrace.engine.run import Folded, Run, joined, run
from learntrace.engine.scope import Scope, look_up_together
from learntrace.engine.steps import Step, steps_of, whole_steps
from learntrace.model.runtime import Model
from learntrace.model.state import State
from learntrace.store import catalog, log
from learntrace.store.catalog import Entry
from learntrace.store.log import Logged
from learntrace.store.states import why_deferred
from learntrace.tutoring import calibration
from learntrace.tutoring.calibration import Sums
from learntrace.types.changes import Cause
from learntrace.types.events import Order

# A refold of more answers than these, of one student or of all, would hold up its transaction.
LONG_LOG, MOST_REFOLDED = 1000, 2 * log.ANSWERS_AT_ONCE

_NOWHERE = inf, inf, ""  # the order of a response that has not come yet

type Folds = dict[str, Folded]  # by student
type Heads = Mapping[str, HeadStart]


class HeadStart(NamedTuple):
    """A student's log as it was folded a moment ago, without any lock."""

    model: Model
    steps: list[Step]
    folded: Folded


def fold(
    batch: Sequence[News],
    rebuild: Collection[str] = (),
    *,
    defer: bool = False,
    heads: Heads | None = None,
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
        stale = {*rebuild, *stored.keys() - usable.keys(), *news.erasures}
        stale |= retagged(scope, {id_: stored[id_].tags_version for id_ in usable})
        changed = _earliest_changes(news, new_steps, usable)
        found.append(folds := _refold_ends(news, changed, usable.keys() - stale))
        folds |= _refold(news, (stale | changed.keys()) - folds.keys(), defer, heads or {})
        onward[scope.model] += (
            (folds, id_, Run(scope, usable.get(id_) or State(), new_steps[id_]))
            for id_ in sorted(new_steps.keys() - folds.keys())
        )
    for own in onward.values():
        for (folds, student, _), folded in zip(own, run([one for *_, one in own]), strict=True):
            folds[student] = folded
    for news, folds in zip(batch, found, strict=True):
        for student in folds.keys() & [*news.cutoffs, *news.erasures]:
            folds[student].state.erased = True
    return found


def head_starts(news: News) -> Heads:
    """For the students whose refolds were deferred."""
    scope = news.scope
    logs = whole_steps(news, [id_ for id_, one in scope.stored.items() if why_deferred(one)])
    folded = run([Run(scope, State(), steps) for steps in logs.values()])
    return {
        student: HeadStart(scope.model, steps, one)
        for (student, steps), one in zip(logs.items(), folded, strict=True)
    }


def change_in_sums(folded: Collection[Folded]) -> Sums:
    return calibration.summed(
        [tally for one in folded for tally in one.tallies.values()],
        [tally for one in folded for tally in one.old_tallies.values()],
    )


def retagged(scope: Scope, versions: Mapping[str, int]) -> set[str]:
    """Who has answered a question that changed after the tags version of their state."""
    older = [id_ for id_, own in versions.items() if own < scope.tags_version or scope.retagged]
    if not older:
        return set()
    changed = catalog.changed_since(scope.transaction, scope.tenant, min(versions.values()))
    changed |= {
        id_: entry.tags_version
        for id_, entry in scope.entries.items()
        if entry.tags_version > scope.tags_version
    }
    answered = log.answered(scope.transaction, scope.tenant, older, changed)
    return {student for student, id_ in answered if changed[id_] > versions[student]}


def _refold(news: News, students: set[str], defer: bool, heads: Heads) -> Folds:
    scope, folds, room = news.scope, {}, MOST_REFOLDED

    def defers(student: str, answers: int) -> bool:
        # An erasure must take the student's tallies and mastery with it.
        return defer and (answers > LONG_LOG or room < 0) and student not in news.erasures

    def deferred(student: str, answers: int, logged: list[Logged]) -> Folded:
        cause = _cause(news, student, logged)
        return Folded(State(answers=answers), (), {}, {}, [], deferred=True, cause=cause)

    def not_deferred(some: Collection[str]) -> list[str]:
        """It defers those whose logs need not be read for that."""
        for student in some if not scope.retagged else ():
            stored = scope.stored.get(student)
            if stored and stored.tags_version == scope.tags_version and student not in heads:
                answers = stored.state.answers if stored.state else 0
                if defers(student, answers):
                    folds[student] = deferred(student, answers, [])
        return [student for student in some if student not in folds]

    for group in log.in_groups(scope.transaction, scope.tenant, not_deferred(students)):
        some = not_deferred(group)
        logs, runs, begun = log.read(scope.transaction, scope.tenant, some), {}, {}
        for student, steps in whole_steps(news, some, logs).items():
            head = heads.get(student)
            if head and head.model is scope.model and head.steps == steps[: len(head.steps)]:
                runs[student] = Run(scope, deepcopy(head.folded.state), steps[len(head.steps) :])
                begun[student] = head.folded
            elif defers(student, len(steps)):
                folds[student] = deferred(student, len(steps), logs[student])
            else:
                runs[student] = Run(scope, State(), steps)
                room -= len(steps)
        for student, one in zip(runs, run(list(runs.values())), strict=True):
            whole = joined(begun[student], one) if student in begun else one
            folds[student] = _as_refold(news, student, whole, logs[student])
    return folds


def _refold_ends(news: News, changed: Mapping[str, Order], current: Collection[str]) -> Folds:
    """Those of the students who have a checkpoint from before what has changed."""
    scope, starts = news.scope, {}
    for student, order in changed.items():
        state = scope.stored[student].state if student in current else None
        if state and state.answers >= checkpoints.FIRST:
            start = checkpoints.resume(scope, student, lambda one, order=order: one.last < order)  # type: ignore[misc]
            if start and len(start.later) + len(news.responses.get(student, ())) <= LONG_LOG:
                starts[student] = start
    if not starts:
        return {}
    steps = whole_steps(news, list(starts), {id_: one.later for id_, one in starts.items()})
    folded = run([Run(scope, one.state, steps[id_]) for id_, one in starts.items()])
    return {
        id_: _as_refold(news, id_, one._replace(checkpoints={**kept, **one.checkpoints}), later)
        for (id_, (_, later, kept)), one in zip(starts.items(), folded, strict=True)
    }


def _as_refold(news: News, student: str, folded: Folded, logged: list[Logged]) -> Folded:
    return folded._replace(
        skills=folded.state.skills,
        old_tallies={row.event_id: row.tally for row in logged if row.tally},
        refolded=True,
        cause=_cause(news, student, logged),
    )


def _earliest_changes(
    news: News, new_steps: Mapping[str, list[Step]], states: Mapping[str, State]
) -> dict[str, Order]:
    """The students whose past a late answer or a correction changes, and from where."""
    changed = {
        student: steps[0].order
        for student, steps in new_steps.items()
        if steps and student in states and steps[0].order < states[student].last
    }
    for student, corrected in news.corrected.items():
        for event_id in corrected.keys() - {e.event_id for e in news.responses.get(student, ())}:
            row = news.logged.get((student, event_id))
            order = row.order if row else _NOWHERE
            changed[student] = min(changed.get(student, order), order)
    return changed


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
