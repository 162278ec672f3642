"""Which skills to work on now, and which questions serve them."""

from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from learntrace.tutoring.recommendation import Reason
from learntrace.tutoring.standing import Stage, Standing

Tags = tuple[str, ...]


class Offer(NamedTuple):
    """Questions with the same skills."""

    question_ids: Sequence[str]
    serves: Tags  # the skills that they would be asked for
    premature: bool  # they also need a skill whose prerequisites are not met


@dataclass(frozen=True)
class Lesson:
    questions: Mapping[Tags, Sequence[str]]  # the candidates, by their skills
    goals: Collection[str]
    prerequisites: Mapping[str, Tags]
    standings: Mapping[str, Standing]  # of every skill named above
    too_easy: Callable[[], Container[str]]  # questions that are no evidence of mastery

    def offers(self) -> Iterator[Offer]:
        """Questions on unmastered goals whose prerequisites are met.

        One such skill is enough. Asking it of all a question's skills would deadlock a lesson that
        has a skill only together with one that builds on it.
        """
        ready = self._unmastered - self._unprovable - self._locked
        for tags, question_ids in self.questions.items():
            if serves := tuple(skill for skill in tags if skill in ready):
                if all(self.standings[skill].stage is Stage.UNPROVEN for skill in serves):
                    easy = self.too_easy()
                    question_ids = [one for one in question_ids if one not in easy]
                yield Offer(question_ids, serves, not self._locked.isdisjoint(tags))

    def extra_offers(self) -> Iterator[Offer]:
        """Questions on any goal that is not locked, mastered or not."""
        unlocked = set(self.goals) - self._locked
        asked = {skill for tags in self.questions for skill in tags}
        shaky = {skill for skill in unlocked & asked if not self.standings[skill].is_sure}
        # Practice is of little use while what a skill builds on is mastered by a streak alone.
        early = {skill for skill, needs in self.prerequisites.items() if shaky.intersection(needs)}
        for tags, question_ids in self.questions.items():
            if serves := tuple(skill for skill in tags if skill in unlocked):
                premature = not self._locked.isdisjoint(tags) or early.issuperset(serves)
                yield Offer(question_ids, serves, premature)

    def why_nothing(self) -> tuple[Reason, Collection[str]]:
        """Why there are no offers, and the skills at issue."""
        covered = {skill for tags in self.questions for skill in tags}
        if blocked := self._unmastered & self._locked & covered:
            return Reason.BLOCKED, self._first_steps(blocked)
        if not self.goals or self._unmastered - covered:
            return Reason.NO_CANDIDATES, self._unmastered - covered
        if self._unmastered:
            return Reason.TOO_EASY, self._unmastered
        return Reason.ALL_MASTERED, self.goals

    @cached_property
    def _unmastered(self) -> set[str]:
        return {goal for goal in self.goals if self.standings[goal].stage is not Stage.MASTERED}

    @cached_property
    def _unprovable(self) -> set[str]:
        """Goals that lack only evidence, which none of their questions can give."""
        unproven = {goal for goal in self.goals if self.standings[goal].stage is Stage.UNPROVEN}
        if not unproven:
            return unproven
        easy = self.too_easy()
        asked: set[str] = set()
        provable: set[str] = set()
        for tags, question_ids in self.questions.items():
            asked.update(tags)
            if any(one not in easy for one in question_ids):
                provable.update(tags)
        return (unproven & asked) - provable

    @cached_property
    def _locked(self) -> set[str]:
        return {
            skill
            for skill in self.prerequisites
            if self.standings[skill].stage is not Stage.MASTERED and self._unmet(skill)
        }

    def _unmet(self, skill: str) -> list[str]:
        """A prerequisite that has faded is due for review, but shuts nobody out."""
        return [
            needed
            for needed in self.prerequisites[skill]
            if self.standings[needed].stage not in (Stage.MASTERED, Stage.FADED)
            and needed not in self._unprovable
        ]

    def _first_steps(self, blocked: set[str]) -> set[str]:
        """The prerequisites, near or far, that the student could start on now."""
        reached, waiting = set(blocked), list(blocked)
        while waiting:
            further = set(self._unmet(waiting.pop())) - reached
            reached |= further
            waiting += further & self._locked
        return reached - self._locked
