"""The last stage of `apply`. Nothing else writes the log, the states, mastery or the sums."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from operator import add

from learntrace.engine.announce import announce
from learntrace.engine.dedupe import News, read_cutoffs
from learntrace.engine.fold import Folds, change_in_sums
from learntrace.engine.merging import Forwarded
from learntrace.model.state import State
from learntrace.store import catalog, courses, log, merges, states, tallies
from learntrace.store.log import ResponseRow, Tallied
from learntrace.store.states import MasteryRow, StateRow, to_bytes
from learntrace.store.transaction import ConflictError, Transaction
from learntrace.tutoring.verdict import DEFAULT_RULE, assess
from learntrace.types.changes import Cause
from learntrace.types.events import order_of
from learntrace.types.fields import context_text

# How long a writer that freezes may keep its locks.
WRITE_PAUSE_S = 10


def write(batch: Sequence[News], folds: Sequence[Folds], *, live: bool) -> None:
    """Each table gets all the tenants' rows at once."""
    parts = [(news, own) for news, own in zip(batch, folds, strict=True) if own]
    if not parts:
        return
    transaction = batch[0].scope.transaction
    usual = Cause.ANSWER if live else Cause.IMPORT
    transaction.expect_no_pause(WRITE_PAUSE_S)
    scopes = (news.scope for news, _ in parts)
    catalog.tag(
        transaction, {s.tenant: {id_: s.entries[id_] for id_ in s.new_tags} for s in scopes}
    )
    # From here to the commit, these students are ours alone.
    _write_states(transaction, parts, usual)

    for news, own in parts:
        tenant = news.scope.tenant
        for student, erasure in news.erasures.items():
            news.scope.erasures.erase(transaction, student, erasure)
        if refolded := [student for student, one in own.items() if one.refolded]:
            transaction.update(log.TALLIES, list(_retallied(news, own)))
            transaction.delete(states.MASTERY, tenant, refolded)
            transaction.delete(states.CHECKPOINTS, tenant, refolded)
            emptied = (student for student in refolded if not own[student].state.skills)
            gone = [id_ for id_ in emptied if id_ in news.erasures or own[id_].cause is Cause.MERGE]
            transaction.delete(states.STATES, tenant, gone)
    checkpoints = (
        (news.scope.tenant, student, *checkpoint)
        for news, own in parts
        for student, one in own.items()
        for checkpoint in one.checkpoints.items()
    )
    transaction.upsert(states.CHECKPOINTS, states.CHECKPOINTS.named(checkpoints))
    responses = [row for news, own in parts for row in response_rows(news, own, live=live)]
    transaction.insert(log.RESPONSES, responses)
    courses.enrol(transaction, ((*row[:2], row.course) for row in responses if row.course))
    corrected = (by_id for news, _ in parts for by_id in news.corrected.values())
    transaction.upsert(log.CORRECTIONS, [one for by_id in corrected for one in by_id.values()])
    moved = (
        (news.scope.tenant, student, one.state, one.skills)
        for news, own in parts
        for student, one in own.items()
    )
    transaction.upsert(states.MASTERY, mastery_rows(moved))
    tallies.add(
        transaction, {news.scope.tenant: change_in_sums(own.values()) for news, own in parts}
    )
    announce(transaction, parts, usual)


def response_rows(news: News, folded: Folds, *, live: bool) -> list[ResponseRow]:
    tenant, model_id, stored = news.scope.tenant, news.scope.model.id, news.scope.stored
    rows = []
    for student in sorted(news.responses):
        predicted, tallied = folded[student].predicted, folded[student].tallies
        before = stored[student].state if folded[student].refolded and student in stored else None
        for event in news.responses[student]:
            late = before and (
                order_of(event.occurred_at, event.recorded_at, event.event_id) < before.last
            )
            row = (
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
                event.merged_from if type(event) is Forwarded else None,
                event.course,
            )
            rows.append(row)
    return log.RESPONSES.named(rows)


def mastery_rows(students: Iterable[tuple[str, str, State, Iterable[str]]]) -> list[MasteryRow]:
    """For the given skills of each tenant's student, as the last answer on each left it."""
    keys, known = [], []
    for tenant, student, state, skills in students:
        for skill in skills:
            keys.append((tenant, student, skill))
            known.append(state.skills[skill])
    assessed = assess(known, [one.probability for one in known], DEFAULT_RULE, None)
    return states.MASTERY.named(map(add, keys, zip(*assessed, strict=True), strict=True))


def _retallied(news: News, folded: Folds) -> Iterator[Tallied]:
    """The logged responses whose tally a refold has changed."""
    for student, one in folded.items():
        if one.refolded:
            changed = {event_id for event_id, _ in one.tallies.items() ^ one.old_tallies.items()}
            for event_id in changed - {new.event_id for new in news.responses.get(student, ())}:
                yield Tallied(news.scope.tenant, student, event_id, one.tallies.get(event_id))


def _write_states(
    transaction: Transaction, parts: Sequence[tuple[News, Folds]], usual: Cause
) -> None:
    # Random, so that no version comes back after an erasure or a restore.
    version = secrets.randbits(63)
    old: list[StateRow] = []
    new: list[StateRow] = []
    versions, newcomers = [], []
    for news, folds in parts:
        scope, stored = news.scope, news.scope.stored
        for student in sorted(folds):
            one = folds[student]
            label = states.deferred_label(one.cause or usual) if one.deferred else scope.label
            content = to_bytes(one.state)
            row = StateRow(scope.tenant, student, version, label, scope.tags_version, content)
            if student in stored:
                old.append(row)
                versions.append(stored[student].version)
            else:
                new.append(row)
        newcomers.append((scope, [student for student in folds if student not in stored]))
    transaction.replace(states.STATES, old, versions)
    transaction.insert(states.STATES, new)
    # An erasure or a merge leaves no state whose version could tell us that it came since we read.
    if new and not transaction.writes_alone:
        found = transaction.together(read_cutoffs, newcomers)
        for (news, _), cutoffs in zip(parts, found, strict=True):
            if not cutoffs.items() <= news.cutoffs.items():
                raise ConflictError
        if any(transaction.together(merges.of, [(one.tenant, own) for one, own in newcomers])):
            raise ConflictError
