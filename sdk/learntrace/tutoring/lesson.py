"""Which skills to work on now, which questions serve them, and why a lesson ends."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from learntrace.model.vocabulary import OVERALL
from learntrace.tutoring.pool import Group, Tags
from learntrace.tutoring.recommendation import Reason
from learntrace.tutoring.standing import Stage, Standing
from learntrace.tutoring.verdict import as_datetime

# Questions on one skill that a sitting asks, of a student who is stuck on it and of any other.
MOST_WHEN_STUCK, MOST_PER_SITTING = 12, 30


class Offer(NamedTuple):
    """Questions with the same skills."""

    group: Group
    left_out: Collection[str]  # of it
    serves: Tags  # the skills that they would be asked for
    premature: bool  # they also need a skill whose prerequisites are not met


class Ending(NamedTuple):
    reason: Reason
    skills: Collection[str]
    come_back_at: datetime | None = None


@dataclass(frozen=True)
class Lesson:
    questions: Mapping[Tags, Group]  # the candidates, by their skills
    goals: Collection[str]
    prerequisites: Mapping[str, Tags]
    standings: Mapping[str, Standing]  # of every skill named above
    just_tried: Mapping[Tags, Mapping[str, float]]  # those that would be retries, and until when
    learnt: Collection[str]  # untagged candidates that are mastered, each by itself

    def offers(self) -> Iterator[Offer]:
        """Questions that would be evidence on unmastered goals whose prerequisites are met.

        One such skill is enough. Asking it of all a question's skills would deadlock a lesson that
        has a skill only together with one that builds on it.
        """
        ready = self._unmastered - self._resting.keys() - self._locked
        for tags, group in self._open.items():
            tried = self._tried(tags)
            if len(tried) < group.size and (serves := tuple(filter(ready.__contains__, tags))):
                yield Offer(group, tried, serves, not self._locked.isdisjoint(tags))

    def extra_offers(self) -> Iterator[Offer]:
        """Any question on any goal that is not locked."""
        unlocked = set(self.goals) - self._locked
        for tags, group in self.questions.items():
            if serves := tuple(skill for skill in tags if skill in unlocked):
                yield Offer(group, (), serves, not self._locked.isdisjoint(tags))

    def ending(self) -> Ending:
        """Why there are no offers."""
        covered = {skill for tags in self.questions for skill in tags}
        uncovered = self._unmastered - covered
        if unknown := {skill for skill in uncovered if not self.standings[skill].mastery.known}:
            return Ending(Reason.UNKNOWN_SKILL, unknown)
        if resting := (self._unmastered & self._resting.keys()) - self._locked:
            stuck = {skill for skill in resting if self.standings[skill].stage is Stage.STUCK}
            at = as_datetime(min(self._resting[skill] for skill in resting))
            return Ending(Reason.STUCK if stuck else Reason.COME_BACK, stuck or resting, at)
        if blocked := self._unmastered & self._locked & covered:
            return Ending(Reason.BLOCKED, self._first_steps(blocked))
        if uncovered or not self.goals:
            return Ending(Reason.NO_CANDIDATES, uncovered)
        return Ending(Reason.ALL_MASTERED, self.goals)

    @cached_property
    def _open(self) -> Mapping[Tags, Group]:
        if (OVERALL,) not in self.questions:
            return self.questions
        untagged = (
            [one for one in ids if one not in self.learnt] for ids in self.questions[OVERALL,]
        )
        return {**self.questions, (OVERALL,): Group(*untagged)}

    def _tried(self, tags: Tags) -> Mapping[str, float]:
        tried = self.just_tried.get(tags, {})
        is_untagged = tags == (OVERALL,)
        return {k: tried[k] for k in tried if k not in self.learnt} if is_untagged else tried

    @cached_property
    def _unmastered(self) -> set[str]:
        found = {goal for goal in self.goals if self.standings[goal].stage is not Stage.MASTERED}
        if OVERALL in self.goals and (OVERALL,) in self.questions:
            return found | {OVERALL} if self._open[OVERALL,].size else found - {OVERALL}
        return found

    @cached_property
    def _resting(self) -> dict[str, float]:
        """Skills that have had enough for one sitting, and when their questions are fresh again."""
        tried: dict[str, list[float]] = defaultdict(list)
        asked: dict[str, int] = defaultdict(int)
        for tags, group in self._open.items() if self.just_tried else ():
            for skill in tags:
                tried[skill] += self._tried(tags).values()
                asked[skill] += group.size
        resting = {}
        for skill, ends in tried.items():
            most = asked[skill] if skill == OVERALL else MOST_PER_SITTING
            most = MOST_WHEN_STUCK if self.standings[skill].stage is Stage.STUCK else most
            if ends and len(ends) >= min(most, asked[skill]):
                resting[skill] = max(ends)
        return resting

    @cached_property
    def _locked(self) -> set[str]:
        return {
            skill
            for skill in self.prerequisites
            if self.standings[skill].stage is not Stage.MASTERED and self._unmet(skill)
        }

    def _unmet(self, skill: str) -> list[str]:
        return [needed for needed in self.prerequisites[skill] if not self._lets_past(needed)]

    def _lets_past(self, skill: str) -> bool:
        """One that is due for review shuts nobody out, nor one whose proof must wait for later."""
        stage = self.standings[skill].stage
        waiting = stage is Stage.UNPROVEN and skill in self._resting
        return waiting or stage in (Stage.MASTERED, Stage.LAPSED)

    def _first_steps(self, blocked: set[str]) -> set[str]:
        """The prerequisites, near or far, that the student could start on now."""
        reached, waiting = set(blocked), list(blocked)
        while waiting:
            further = set(self._unmet(waiting.pop())) - reached
            reached |= further
            waiting += further & self._locked
        return reached - self._locked
