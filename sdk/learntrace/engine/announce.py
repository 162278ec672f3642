"""Tells listeners how the statuses that `apply` has written differ from those that they know."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from learntrace.engine.dedupe import News
from learntrace.engine.fold import Folds
from learntrace.engine.run import Folded, Turn
from learntrace.store import changes
from learntrace.store.changes import Announced, ChangeRow
from learntrace.store.transaction import Transaction
from learntrace.tutoring.status import NEITHER, kinds_between
from learntrace.tutoring.verdict import as_datetime
from learntrace.types.changes import Cause
from learntrace.types.ids import digest


def announce(transaction: Transaction, parts: Sequence[tuple[News, Folds]], usual: Cause) -> None:
    """An id follows from the one before it: once a replay departs from the past, all are new."""
    moved = {
        news.scope.tenant: {id_: one for id_, one in folds.items() if one.turns or one.refolded}
        for news, folds in parts
    }
    if not any(moved.values()):
        return
    calls = [(tenant, list(own)) for tenant, own in moved.items()]
    known: dict[tuple[str, str], dict[str, Announced]] = {}
    for rows in transaction.together(changes.read_announced, calls):
        for row in rows:
            known.setdefault(row[:2], {})[row.skill] = row
    now, made, latest = datetime.now(UTC), [], {}
    for tenant, own in moved.items():
        for student, one in own.items():
            told, cause = known.get((tenant, student), {}), one.cause or usual
            for skill, status, event_id, time in _turns(one, told, usual):
                last = told.get(skill) or Announced(tenant, student, skill)
                id_, at = last.change_id, as_datetime(time) or now
                for kind in kinds_between(last.status, status):
                    id_ = digest("\0".join((tenant, student, skill, id_, kind, cause, event_id)))
                    made.append(ChangeRow(0, tenant, id_, kind, student, skill, at, cause))
                    told[skill] = latest[last[:3]] = Announced(tenant, student, skill, status, id_)
    if made:
        transaction.upsert(changes.ANNOUNCED, list(latest.values()))
        changes.append(transaction, made, now)


def _turns(one: Folded, told: dict[str, Announced], usual: Cause) -> Iterator[Turn]:
    """Of a refold or an import, only where it ends is news."""
    if one.refolded:
        gone = sorted(told.keys() - one.state.skills.keys())
        yield from (Turn(skill, NEITHER, one.state.last[2]) for skill in gone)
        for skill, known in one.state.skills.items():
            if known.status or skill in told:
                yield Turn(skill, known.status, one.state.last[2])
    elif usual is Cause.IMPORT:
        yield from {turn.skill: turn for turn in one.turns}.values()
    else:
        yield from one.turns
