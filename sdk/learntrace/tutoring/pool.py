"""The questions that a lesson may ask, in an order that does not depend on the caller's."""

from collections import defaultdict
from collections.abc import Container, Mapping
from functools import cached_property
from typing import NamedTuple

from learntrace.model.vocabulary import question_key

type Tags = tuple[str, ...]


class Group(NamedTuple):
    """Questions with the same skills."""

    trained: list[str]  # that the model was trained on
    new: list[str]

    @property
    def size(self) -> int:
        return len(self.trained) + len(self.new)


class Pool:
    def __init__(self, tags: Mapping[str, Tags], trained: Container[str]) -> None:
        self.tags, self.groups = tags, dict[Tags, Group]()
        for id_ in sorted(tags):
            group = self.groups.get(tags[id_]) or self.groups.setdefault(tags[id_], Group([], []))
            (group.trained if id_ in trained else group.new).append(id_)

    @cached_property
    def by_key(self) -> Mapping[int, list[str]]:
        found = defaultdict(list)
        for id_ in self.tags:
            found[question_key(id_)].append(id_)
        return dict(found)
