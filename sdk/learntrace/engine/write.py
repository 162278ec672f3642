"""The last stage of `apply`. Nothing else writes the log, the states, mastery or the sums."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from operator import add

from learntrace.engine.dedupe import News
from learntrace.engine.fold import Folded, change_in_sums
from learntrace.engine.scope import Scope
from learntrace.model.state import State
from learntrace.store import catalog, log, states, tallies
from learntrace.store.log import ResponseRow, Tallied
from learntrace.store.states import MasteryRow, StateRow
from learntrace.store.transaction import ConflictError
from learntrace.tutoring.verdict import DEFAULT_RULE, assess
from learntrace.types.events import order_of
from learntrace.types.fields import context_text

# How long a writer that freezes may keep its locks.
WRITE_PAUSE_S = 10


def write(scope: Scope, news: News, folded: Mapping[str, Folded], *, live: bool) -> None:
    if not folded:
        return
    transaction, tenant = scope.transaction, scope.tenant
    transaction.expect_no_pause(WRITE_PAUSE_S)
    if scope.new_tags:
        catalog.tag(transaction, tenant, scope.new_tags)
    # From here to the commit, these students are ours alone.
    _write_states(scope, news, folded)

    for student, cutoff in news.erasures.items():
        scope.erasures.erase(transaction, student, cutoff)
    transaction.update(log.TALLIES, list(_retallied(tenant, news, folded)))
    transaction.insert(log.RESPONSES, list(response_rows(scope, news, folded, live=live)))
    corrections = [one for own in news.corrected.values() for one in own.values()]
    transaction.upsert(log.CORRECTIONS, corrections)
    refolded = [student for student, one in folded.items() if one.refolded]
    transaction.delete(states.MASTERY, tenant, refolded)
    moved = ((student, one.state, one.skills) for student, one in folded.items())
    transaction.upsert(states.MASTERY, mastery_rows(tenant, moved))
    gone = [student for student in news.erasures if not folded[student].state.skills]
    transaction.delete(states.STATES, tenant, gone)
    tallies.add(transaction, tenant, change_in_sums(folded.values()))


def response_rows(
    scope: Scope, news: News, folded: Mapping[str, Folded], *, live: bool
) -> Iterator[ResponseRow]:
    tenant, model_id, stored = scope.tenant, scope.model.id, scope.stored
    for student in sorted(news.responses):
        predicted, tallied = folded[student].predicted, folded[student].tallies
        before = stored[student].state if folded[student].refolded and student in stored else None
        for event in news.responses[student]:
            late = before and (
                order_of(event.occurred_at, event.recorded_at, event.event_id) < before.last
            )
            yield ResponseRow(
                tenant,
                student,
                event.event_id,
                event.question_id,
                event.score,
                event.occurred_at,
                event.recorded_at,
                event.duration_s,
                event.hints,
                None if event.context is None else context_text(event.context),
                predicted.get(event.event_id),
                model_id,
                live and not late and event.event_id in predicted,
                event.choice,
                tallied.get(event.event_id),
            )


def mastery_rows(
    tenant: str, students: Iterable[tuple[str, State, Iterable[str]]]
) -> list[MasteryRow]:
    """For the given skills of each student, as the last answer on each left it."""
    keys, known = [], []
    for student, state, skills in students:
        for skill in skills:
            keys.append((tenant, student, skill))
            known.append(state.skills[skill])
    assessed = assess(known, [one.probability for one in known], DEFAULT_RULE, None)
    return states.MASTERY.named(map(add, keys, zip(*assessed, strict=True), strict=True))


def _retallied(tenant: str, news: News, folded: Mapping[str, Folded]) -> Iterator[Tallied]:
    """The logged responses whose tally a refold has changed."""
    for student, one in folded.items():
        if one.refolded:
            changed = {event_id for event_id, _ in one.tallies.items() ^ one.old_tallies.items()}
            for event_id in changed - {new.event_id for new in news.responses.get(student, ())}:
                yield Tallied(tenant, student, event_id, one.tallies.get(event_id))


def _write_states(scope: Scope, news: News, folded: Mapping[str, Folded]) -> None:
    transaction, stored = scope.transaction, scope.stored
    # Random, so that no version comes back after an erasure or a restore.
    version = secrets.randbits(63)
    old: list[StateRow] = []
    new: list[StateRow] = []
    for student in sorted(folded):
        content = states.to_bytes(folded[student].state)
        row = StateRow(scope.tenant, student, version, scope.label, scope.tags_version, content)
        (old if student in stored else new).append(row)
    transaction.replace(states.STATES, old, [stored[row.student_id].version for row in old])
    transaction.insert(states.STATES, new)
    # An erasure leaves no state whose version could tell us that it came since we read.
    if new and not transaction.writes_alone:
        cutoffs = scope.erasures.cutoffs(transaction, (row.student_id for row in new))
        if not cutoffs.items() <= news.cutoffs.items():
            raise ConflictError
