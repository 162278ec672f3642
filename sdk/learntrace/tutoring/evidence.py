"""Which questions are too easy to be evidence of mastery."""

from weakref import WeakKeyDictionary

from learntrace.model.runtime import ROWS_PER_CALL, Model
from learntrace.model.state import Answer, State

_too_easy: WeakKeyDictionary[Model, frozenset[str]] = WeakKeyDictionary()


def too_easy(model: Model) -> frozenset[str]:
    """Only the graphs know, so they are shown a right answer to each question, once per model."""
    if model not in _too_easy:
        questions = model.manifest.questions
        found: list[str] = []
        for first in range(0, len(questions), ROWS_PER_CALL):
            states = {question: State() for question in questions[first : first + ROWS_PER_CALL]}
            model.update(list(states.values()), [[Answer(one, (), 1.0)] for one in states])
            found += (
                question
                for question, state in states.items()
                if not any(skill.evidence for skill in state.skills.values())
            )
        _too_easy[model] = frozenset(found)
    return _too_easy[model]
