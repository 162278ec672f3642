"""Stores a plan. Nothing else writes the log, the states or the mastery table."""

import secrets
from collections.abc import Iterator

from learntrace.engine.fold import Plan
from learntrace.model.state import SkillState
from learntrace.store import catalog, states, tables
from learntrace.store.transaction import ConflictError, Row, Transaction
from learntrace.tutoring.mastered import MasteryRule
from learntrace.types.events import order_of
from learntrace.types.fields import context_text

_mastered = MasteryRule().reached


def write(transaction: Transaction, plan: Plan, *, live: bool) -> None:
    tenant, _, erasures = plan.scope
    intake = plan.intake
    if plan.new_tags:
        catalog.tag(transaction, tenant.name, plan.new_tags)
    # From here to the commit, these students are ours alone.
    _write_states(transaction, plan)

    for student, cutoff in intake.erasures.items():
        erasures.erase(transaction, student, cutoff)
    transaction.insert(tables.responses, list(_response_rows(plan, live)))
    transaction.upsert(
        tables.corrections,
        [
            (tenant.name, student, event_id, *intake.corrections[student][event_id])
            for student, event_ids in intake.corrected.items()
            for event_id in event_ids
        ],
    )
    transaction.delete(tables.mastery, tenant.name, sorted(plan.refolded))
    transaction.upsert(
        tables.mastery,
        [
            mastery_row(tenant.name, student, skill, plan.states[student].skills[skill])
            for student, skills in plan.touched.items()
            for skill in skills
        ],
    )
    gone = [student for student in intake.erasures if not plan.states[student].skills]
    transaction.delete(tables.student_states, tenant.name, gone)


def mastery_row(tenant: str, student: str, skill: str, known: SkillState) -> Row:
    mastered = _mastered(known)
    return tenant, student, skill, known.probability, known.attempts, mastered, known.practiced_at


def _write_states(transaction: Transaction, plan: Plan) -> None:
    tenant, model, erasures = plan.scope
    # Random, so that no version comes back after an erasure or a restore.
    version = secrets.randbits(63)
    old, new = [], []
    for student in sorted(plan.touched):
        content = states.to_bytes(plan.states[student])
        row = tenant.name, student, version, model.id, tenant.tags_version, content
        if stored := plan.stored.get(student):
            old.append((*row, stored.version))
        else:
            new.append(row)
    transaction.replace_states(old)
    transaction.insert(tables.student_states, new)
    # An erasure leaves no state whose version could tell us that it came since we read.
    if new and not transaction.writes_alone:
        cutoffs = erasures.cutoffs(transaction, (row[1] for row in new))
        if not cutoffs.items() <= plan.intake.cutoffs.items():
            raise ConflictError


def _response_rows(plan: Plan, live: bool) -> Iterator[Row]:
    tenant, model_id = plan.scope.tenant.name, plan.scope.model.id
    for student in sorted(plan.intake.responses):
        predicted = plan.predicted[student]
        last = plan.last_before[student] if student in plan.refolded else None
        for event in plan.intake.responses[student]:
            late = last and order_of(event.occurred_at, event.recorded_at, event.event_id) < last
            yield (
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
            )
