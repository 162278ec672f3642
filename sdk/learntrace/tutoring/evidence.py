"""Which questions are too easy to be evidence of mastery."""

from collections.abc import Collection
from weakref import WeakKeyDictionary

from learntrace.model.runtime import ROWS_PER_CALL, Model
from learntrace.model.state import Answer, State

_verdicts: WeakKeyDictionary[Model, dict[str, bool]] = WeakKeyDictionary()


def too_easy(model: Model, question_ids: Collection[str]) -> set[str]:
    """Only the graphs know, so they are shown a right answer to each question, once per model."""
    verdicts = _verdicts.setdefault(model, {})
    known = model.vocabulary.question_rows
    untried = [one for one in question_ids if one in known and one not in verdicts]
    for first in range(0, len(untried), ROWS_PER_CALL):
        states = {question: State() for question in untried[first : first + ROWS_PER_CALL]}
        model.update(list(states.values()), [[Answer(one, (), 1.0)] for one in states])
        for question, state in states.items():
            verdicts[question] = not any(skill.evidence for skill in state.skills.values())
    return set(filter(verdicts.get, question_ids))
