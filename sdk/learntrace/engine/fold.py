"""The second stage of `apply`: works out students' new states. It reads, and never writes."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import batched, compress
from typing import NamedTuple

from learntrace.engine.dedupe import News
from learntrace.engine.scope import Scope
from learntrace.model.bundle import Floats
from learntrace.model.state import Answer, State
from learntrace.model.steps import Steps, take_steps
from learntrace.store import log
from learntrace.store.erasures import blocks
from learntrace.store.log import Correction, Logged
from learntrace.tutoring import calibration
from learntrace.tutoring.calibration import Sums
from learntrace.tutoring.evidence import Marks, mark
from learntrace.tutoring.verdict import DEFAULT_RULE, judge
from learntrace.types.events import Order, ResponseEvent, order_of

# Whole logs are read for this many students at a time, which bounds a refold's memory.
REFOLDS_AT_ONCE = 200


class Step(NamedTuple):
    """A response that counts, with its corrections made and the catalog's skills."""

    order: Order
    event_id: str
    answer: Answer
    choice: str | None


class Folded(NamedTuple):
    state: State
    skills: Collection[str]  # that moved
    predicted: dict[str, float]  # before each response that was folded, by event id
    refolded: bool  # from the start of the log
    tallies: dict[str, bytes]  # of those responses, where they have one
    old_tallies: Mapping[str, bytes]  # that these replace


def fold(scope: Scope, news: News, rebuild: Collection[str] = ()) -> dict[str, Folded]:
    """The students whose stored state must change. One that moves on is changed in place."""
    stored = scope.stored
    scope.tag(news.tags)
    usable = {
        student: one.state
        for student, one in stored.items()
        if one.state and one.model_id == scope.label
    }
    new_steps = {
        student: _steps(scope, responses, news.corrections.get(student))
        for student, responses in news.responses.items()
    }
    from_start = {*rebuild, *(stored.keys() - usable.keys()), *_rewritten(news, new_steps, usable)}
    # Only their logs can tell whether these students answered a question that was retagged since.
    older_tags = {
        student
        for student in usable
        if scope.retagged or stored[student].tags_version < scope.tags_version
    }

    folded: dict[str, Folded] = {}
    for some in batched(sorted(from_start | older_tags), REFOLDS_AT_ONCE, strict=False):
        logs = log.read(scope.transaction, scope.tenant, some)
        whole = {
            student: steps
            for student, steps in whole_steps(scope, news, some, logs).items()
            if student in from_start or _has_newer_tags(scope, steps, stored[student].tags_version)
        }
        for student, one in _run(scope, whole, {}).items():
            old = {row.event_id: row.tally for row in logs.get(student, ()) if row.tally}
            folded[student] = one._replace(refolded=True, old_tallies=old)
    onward = {
        student: new_steps.get(student, [])
        for student in sorted((new_steps.keys() | older_tags) - folded.keys())
    }
    return folded | _run(scope, onward, usable)


def change_in_sums(folded: Collection[Folded]) -> Sums:
    return calibration.summed(
        [tally for one in folded for tally in one.tallies.values()],
        [tally for one in folded for tally in one.old_tallies.values()],
    )


def whole_steps(
    scope: Scope,
    news: News,
    students: Sequence[str],
    logs: Mapping[str, list[Logged]] | None = None,
) -> dict[str, list[Step]]:
    """All that counts for each student: the log, and the news."""
    logs = log.read(scope.transaction, scope.tenant, students) if logs is None else logs
    unread = [student for student in students if student not in news.students]
    corrections = log.read_corrections(scope.transaction, scope.tenant, unread)
    scope.look_up(row.question_id for rows in logs.values() for row in rows)
    whole = {}
    for student in students:
        rows = logs.get(student, [])
        if cutoff := news.erasures.get(student):
            rows = [row for row in rows if not blocks(cutoff, row.occurred_at)]
        in_force = corrections.get(student) or news.corrections.get(student)
        whole[student] = _steps(scope, [*rows, *news.responses.get(student, ())], in_force)
    return whole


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


def _has_newer_tags(scope: Scope, steps: list[Step], version: int) -> bool:
    return any(scope.entries[step.answer.question_id].tags_version > version for step in steps)


def _steps(
    scope: Scope,
    responses: Iterable[ResponseEvent | Logged],
    corrections: Mapping[str, Correction] | None,
) -> list[Step]:
    steps, entries = [], scope.entries
    for response in responses:
        score: float | None = response.score
        if corrections and response.event_id in corrections:
            score = corrections[response.event_id].score
        if score is None:
            continue
        order = order_of(response.occurred_at, response.recorded_at, response.event_id)
        entry = entries[response.question_id]
        answer = Answer(
            response.question_id,
            entry.skills,
            score,
            order[0] if response.occurred_at else None,
            response.duration_s,
            response.hints,
            entry.guess,
        )
        steps.append(Step(order, response.event_id, answer, response.choice))
    steps.sort()
    return steps


def _run(
    scope: Scope, runs: Mapping[str, list[Step]], starts: Mapping[str, State]
) -> dict[str, Folded]:
    if not runs:
        return {}
    states = [starts.get(student) or State() for student in runs]
    answers = [[step.answer for step in steps] for steps in runs.values()]
    encoded = take_steps(scope.model.vocabulary, states, answers)
    forecasts, marks = scope.model.run_steps(states, encoded), mark(states, answers, encoded)
    judge(answers, encoded, marks, DEFAULT_RULE)
    probabilities, tallies = _learn(scope, encoded, forecasts, marks)
    folded, end = {}, 0
    for (student, steps), state, skills in zip(
        runs.items(), states, encoded.practised, strict=True
    ):
        if steps:
            state.last = steps[-1].order
        own = [*enumerate((step.event_id for step in steps), end)]
        end += len(steps)
        predicted = {event_id: probabilities[at] for at, event_id in own}
        tallied = (
            {event_id: tallies[at] for at, event_id in own if at in tallies} if tallies else {}
        )
        folded[student] = Folded(state, skills, predicted, False, tallied, {})
    return folded


def _learn(
    scope: Scope, steps: Steps, forecasts: Floats, marks: Marks
) -> tuple[list[float], dict[int, bytes]]:
    """What was predicted before each step, and by step the tallies of those that have one."""
    (new,) = (steps.question == 0).nonzero()
    if not len(new):
        return forecasts.tolist(), {}
    cases = calibration.cases_of(
        scope.model.id, steps.subjects[new], forecasts[new], steps.record[new]
    )
    forecasts[new] = calibration.calibrated(cases, scope.sums(cases.subjects.ravel().tolist()))
    tallies = zip(new.tolist(), calibration.tallies_of(cases, steps.outcome[new, 0]), strict=True)
    return forecasts.tolist(), dict(compress(tallies, marks.first_try[new].tolist()))
