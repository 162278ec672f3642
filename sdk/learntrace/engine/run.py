"""Takes students' steps: through the model, the verdict and what is learnt across students."""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress, groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from learntrace.engine import checkpoints
from learntrace.engine.scope import Scope, sums_together
from learntrace.engine.steps import Step
from learntrace.model.bundle import Floats
from learntrace.model.state import State
from learntrace.model.steps import Steps, take_steps
from learntrace.tutoring import calibration
from learntrace.tutoring.evidence import Marks, mark
from learntrace.tutoring.status import turns
from learntrace.types.changes import Cause


class Run(NamedTuple):
    scope: Scope
    state: State  # it is changed in place
    steps: list[Step]


class Turn(NamedTuple):
    skill: str
    status: int
    event_id: str  # of the last answer up to it
    time: float | None = None


class Folded(NamedTuple):
    state: State
    skills: Collection[str]  # that moved
    predicted: dict[str, float]  # before each response that was folded, by event id
    tallies: dict[str, bytes]  # of those responses, where they have one
    turns: list[Turn]
    checkpoints: Mapping[int, bytes] = {}  # by slot
    old_tallies: Mapping[str, bytes] = {}  # that these replace
    refolded: bool = False  # from a checkpoint, or from the start of the log
    deferred: bool = False  # it must be, and was not
    cause: Cause | None = None  # of either, unless that is just this batch's answers


def run(runs: Sequence[Run]) -> list[Folded]:
    """The runs share a model, and each scope's stand together."""
    pauses = {
        number: cuts
        for number, one in enumerate(runs)
        if len(one.steps) > checkpoints.EVERY
        and (cuts := checkpoints.cuts(one.state.answers, len(one.steps)))
    }
    if not pauses:
        return _run(runs)
    first, rest = list(runs), []
    for number, (cut, *_) in pauses.items():
        first[number] = runs[number]._replace(steps=runs[number].steps[:cut])
        rest.append(runs[number]._replace(steps=runs[number].steps[cut:]))
    folded = _run(first)
    for number, later in zip(pauses, run(rest), strict=True):
        folded[number] = joined(folded[number], later)
    return folded


def joined(first: Folded, then: Folded) -> Folded:
    return Folded(
        then.state,
        {*first.skills, *then.skills},
        first.predicted | then.predicted,
        first.tallies | then.tallies,
        first.turns + then.turns,
        {**first.checkpoints, **then.checkpoints},
    )


def _run(runs: Sequence[Run]) -> list[Folded]:
    if not runs:
        return []
    model, states = runs[0].scope.model, [one.state for one in runs]
    answers = [[step.answer for step in one.steps] for one in runs]
    encoded = take_steps(model.vocabulary, states, answers)
    forecasts, marks = model.run_steps(states, encoded), mark(states, answers, encoded)
    turned = turns(answers, encoded, marks)[::-1]
    probabilities, tallies = _learn(runs, encoded, forecasts, marks)
    folded, end = [], 0
    for (_, state, steps), skills in zip(runs, encoded.practised, strict=True):
        if steps:
            state.last = steps[-1].order
            state.skills = {name: state.skills[name] for name in skills} | state.skills
        event_ids, start, end = [step.event_id for step in steps], end, end + len(steps)
        predicted = dict(zip(event_ids, probabilities[start:end], strict=True))
        own = enumerate(event_ids, start) if tallies else ()
        tallied = {event_id: tallies[at] for at, event_id in own if at in tallies}
        own_turns = []
        while turned and turned[-1][0] < end:
            at, slot, status = turned.pop()
            skill, step = next(name for name in skills if skills[name] == slot), steps[at - end]
            own_turns.append(Turn(skill, status, step.event_id, step.answer.time))
        taken = checkpoints.taken(state, len(steps))
        folded.append(Folded(state, skills, predicted, tallied, own_turns, taken))
    return folded


def _learn(
    runs: Sequence[Run], steps: Steps, forecasts: Floats, marks: Marks
) -> tuple[list[float], dict[int, bytes]]:
    """What was predicted before each step, and by step the tallies of those that have one."""
    (new,) = (steps.question == 0).nonzero()
    if not len(new):
        return forecasts.tolist(), {}
    counts = {
        scope: sum(len(one.steps) for one in own)
        for scope, own in groupby(runs, attrgetter("scope"))
    }
    owners = np.repeat([scope.owner for scope in counts], list(counts.values()))
    cases = calibration.cases_of(
        owners[new], steps.subjects[new], forecasts[new], steps.record[new]
    )
    ends = np.searchsorted(new, np.cumsum(list(counts.values())))
    subjects = [own.ravel().tolist() for own in np.split(cases.subjects, ends[:-1])]
    forecasts[new] = calibration.calibrated(cases, sums_together(list(counts), subjects))
    tallies = zip(new.tolist(), calibration.tallies_of(cases, steps.outcome[new, 0]), strict=True)
    return forecasts.tolist(), dict(compress(tallies, marks.first_try[new].tolist()))
