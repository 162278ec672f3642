"""Compares the ledgers with the database.

It shares only the model's runtime with the product. The order, the corrections and the erasures are
worked out here, from the ledgers, and the tables are read with plain SQL.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import compress

import msgspec
import numpy as np
from sqlalchemy import text

from learntrace.model.bundle import starter_bytes
from learntrace.model.runtime import Model
from learntrace.model.state import Answer, State
from learntrace.model.steps import take_steps
from learntrace.store.engines import open_engine
from learntrace.tutoring import calibration
from learntrace.tutoring.evidence import mark
from learntrace.tutoring.verdict import DEFAULT_RULE, judge
from tests.faults.workload import TENANTS, skills_of

TOLERANCE = 1e-4
STUDENTS_AT_ONCE = 500
TABLES = ("responses", "corrections", "student_states", "mastery")


@dataclass
class Verdict:
    events: int = 0  # distinct responses, corrections and erasures that were acknowledged
    students: int = 0
    lost: list = field(default_factory=list)  # acknowledged, but missing or changed in the log
    doubled: list = field(default_factory=list)  # logged or counted more often than it was sent
    differing: list = field(default_factory=list)  # the state or mastery is not the ledgers' fold
    unerased: list = field(default_factory=list)

    @property
    def failures(self):
        names = ("lost", "doubled", "differing", "unerased")
        return {name: found for name in names if (found := getattr(self, name))}


@dataclass
class Student:
    answers: dict = field(default_factory=dict)  # by event id
    corrections: dict = field(default_factory=dict)  # scores by event id; None: retracted
    erased: bool = False


def check(url, calls):
    """The database must be at rest, with every state folded by the active model."""
    verdict, engine = Verdict(), open_engine(url, 60)
    with engine.connect() as connection:
        for tenant in TENANTS:
            _Tenant(connection, tenant, verdict).check(_students(calls, tenant))
    engine.dispose()
    return verdict


def _students(calls, tenant):
    students = defaultdict(Student)
    for call in calls:
        for answer in call.answers if call.tenant == tenant else ():
            student = students[answer.student]
            if call.kind == "record":
                student.answers[answer.event_id] = answer
            elif call.kind == "retract":
                student.corrections[answer.event_id] = None
            elif call.kind == "regrade":
                student.corrections.setdefault(answer.event_id, answer.score)
            else:
                student.erased = True
    return students


class _Tenant:
    def __init__(self, connection, name, verdict):
        self.connection, self.name, self.verdict = connection, name, verdict
        parts = self.query(
            "SELECT content FROM learntrace_model_parts JOIN learntrace_tenants "
            "USING (tenant, model_id) WHERE tenant = :tenant ORDER BY part"
        )
        self.model = Model(b"".join(part.content for part in parts) or starter_bytes())
        self.tallies = []

    def query(self, statement, **values):
        return self.connection.execute(text(statement), {"tenant": self.name, **values}).all()

    def check(self, students):
        stored = " UNION ".join(
            f"SELECT student_id FROM learntrace_{table} WHERE tenant = :tenant" for table in TABLES
        )
        names = sorted({row.student_id for row in self.query(stored)} | students.keys())
        self.verdict.students += len(names)
        for first in range(0, len(names), STUDENTS_AT_ONCE):
            some = names[first : first + STUDENTS_AT_ONCE]
            self.check_some({name: students[name] for name in some})
        self.check_sums()

    def check_sums(self):
        """The stored sums against the ledgers' tallies, which may differ in their last digit."""
        found = defaultdict(int)
        for row in self.query("SELECT * FROM learntrace_sums WHERE tenant = :tenant"):
            found[row.subject] += np.array(row[3:])
        expected = calibration.summed(self.tallies, [])
        for subject in expected.keys() | {one for one in found if found[one].any()}:
            ours, theirs = (
                expected.get(subject, calibration.NO_SUMS),
                found[subject] + calibration.NO_SUMS,
            )
            if (ours[:2] != theirs[:2]).any() or not np.allclose(
                ours[2:4], theirs[2:4], atol=ours[0]
            ):
                self.verdict.differing.append((self.name, subject, "sums"))

    def check_some(self, students):
        rows = {name: defaultdict(list) for name in students}
        for table in TABLES:
            for row in self.query(
                f"SELECT * FROM learntrace_{table} WHERE tenant = :tenant "
                "AND student_id BETWEEN :first AND :last",
                first=min(students),
                last=max(students),
            ):
                rows[row.student_id][table].append(row)
        runs = {}
        for name, student in students.items():
            self.verdict.events += len(student.answers) + len(student.corrections) + student.erased
            if not student.erased:
                self.check_log(name, student, rows[name])
                runs[name] = _run(student, rows[name]["responses"])
            elif rows[name]:
                self.verdict.unerased.append((self.name, name))
        folded = {name: State() for name in runs}
        if moving := [name for name in runs if runs[name]]:
            states, answers = [folded[name] for name in moving], [runs[name] for name in moving]
            steps = take_steps(self.model.vocabulary, states, answers)
            forecasts, marks = self.model.run_steps(states, steps), mark(states, answers, steps)
            judge(answers, steps, marks, DEFAULT_RULE)
            owner = calibration.owner_of(self.name, self.model.id)
            cases = calibration.cases_of(owner, steps.subjects, forecasts, steps.record)
            tallies = calibration.tallies_of(cases, steps.outcome[:, 0])
            self.tallies += compress(tallies, marks.first_try & (steps.question == 0))
        for name, state in folded.items():
            self.check_state(name, state, rows[name])

    def check_log(self, name, student, rows):
        sent = {
            (answer.event_id, f"q{answer.question}", answer.score, answer.time)
            for answer in student.answers.values()
        } | set(student.corrections.items())
        logged = [
            (row.event_id, row.question_id, row.score, _seconds(row.occurred_at))
            for row in rows["responses"]
        ] + [(row.event_id, row.score) for row in rows["corrections"]]
        for row in logged:
            if row in sent:
                sent.remove(row)
            else:
                self.verdict.doubled.append((self.name, name, row))
        self.verdict.lost += [(self.name, name, row) for row in sent]

    def check_state(self, name, expected, rows):
        stored = State()
        for row in rows["student_states"]:
            stored = msgspec.msgpack.decode(row.state[4:], type=State)  # after a checksum
        if _attempts(stored) > _attempts(expected):
            self.verdict.doubled.append((self.name, name, "the state counts too many answers"))
        if not _same_state(stored, expected):
            self.verdict.differing.append((self.name, name, "state"))
        if not _same_mastery(rows["mastery"], expected):
            self.verdict.differing.append((self.name, name, "mastery"))


def _run(student, logged):
    # Only the client knows when it recorded an answer, and that settles ties.
    recorded = {row.event_id: _seconds(row.recorded_at) for row in logged}
    in_order = sorted(
        student.answers.values(),
        key=lambda answer: (answer.time, recorded.get(answer.event_id, 0), answer.event_id),
    )
    return [
        Answer(f"q{answer.question}", tuple(skills_of(answer.question)), score, answer.time)
        for answer in in_order
        if (score := student.corrections.get(answer.event_id, answer.score)) is not None
    ]


def _seconds(time):
    """SQLite gives its times as text."""
    return (datetime.fromisoformat(time) if isinstance(time, str) else time).timestamp()


def _attempts(state):
    return sum(skill.attempts for skill in state.skills.values())


def _same_state(one, other):
    def exact(state):
        counts = {
            name: (skill.attempts, skill.time, skill.first_mastered)
            for name, skill in state.skills.items()
        }
        return state.time, list(state.tried.items()), counts

    def numbers(state):
        memories = (skill.memory + skill.belief for _, skill in sorted(state.skills.items()))
        return np.frombuffer(state.student + b"".join(memories), np.float32)

    return exact(one) == exact(other) and (
        not one.skills or np.allclose(numbers(one), numbers(other), TOLERANCE, TOLERANCE)
    )


def _same_mastery(rows, state):
    return {row.skill for row in rows} == state.skills.keys() and all(
        (row.attempts, _seconds(row.last_practiced)) == (skill.attempts, skill.time)
        and abs(row.probability - skill.probability) <= TOLERANCE
        for row in rows
        for skill in [state.skills[row.skill]]
    )
