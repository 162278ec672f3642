"""Who is looking at the pages. Whoever mounts them says so, for each request."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol

from learntrace.types.fields import IdLike


class Gradebook(Protocol):
    def is_on(self) -> bool: ...
    def turn(self, on: bool) -> None: ...


@dataclass(frozen=True)
class Teacher:
    students: Mapping[Any, str] | None  # each id with the name to show. None: everyone
    _: KW_ONLY
    title: str = "Your class"
    course: IdLike | None = None  # leaves out other courses' answers, questions and skills
    tenant: IdLike | None = None
    may_edit: bool = True  # tag, retire and re-key questions
    notices: Sequence[str] = ()
    links: Mapping[str, str] | None = None  # more for the menu: each label with its address
    gradebook: Gradebook | None = None


@dataclass(frozen=True)
class Learner:
    student_id: IdLike
    _: KW_ONLY
    course: IdLike | None = None
    tenant: IdLike | None = None
    links: Mapping[str, str] | None = None


type Viewer = Teacher | Learner
