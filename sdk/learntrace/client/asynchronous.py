"""The client for asyncio. Each call is the plain client's, run on a worker thread."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, Self

from learntrace.client.synchronous import Client
from learntrace.tutoring.verdict import MasteryRule
from learntrace.types.fields import IdLike


def _off_the_loop[**P, T](
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        bound: Callable[P, T] = getattr(self.sync, method.__name__)
        return await asyncio.to_thread(bound, *args, **kwargs)

    return call


class AsyncClient:
    """Make one with `learntrace.connect_async`, or around a `Client` that you already have.

    Cancelling a call stops the wait, not the work: a cancelled write may still be stored.
    """

    def __init__(self, client: Client) -> None:
        self.sync = client

    record_response = _off_the_loop(Client.record_response)
    record_responses = _off_the_loop(Client.record_responses)
    record_events = _off_the_loop(Client.record_events)
    record_xapi = _off_the_loop(Client.record_xapi)
    record_caliper = _off_the_loop(Client.record_caliper)
    retract = _off_the_loop(Client.retract)
    regrade = _off_the_loop(Client.regrade)

    predict = _off_the_loop(Client.predict)
    mastery = _off_the_loop(Client.mastery)
    class_mastery = _off_the_loop(Client.class_mastery)

    next_question = _off_the_loop(Client.next_question)
    next_questions = _off_the_loop(Client.next_questions)
    due_for_review = _off_the_loop(Client.due_for_review)
    history = _off_the_loop(Client.history)
    stuck = _off_the_loop(Client.stuck)

    register_questions = _off_the_loop(Client.register_questions)
    register_skills = _off_the_loop(Client.register_skills)
    questions = _off_the_loop(Client.questions)
    skills = _off_the_loop(Client.skills)
    question_report = _off_the_loop(Client.question_report)

    changes = _off_the_loop(Client.changes)
    due_students = _off_the_loop(Client.due_students)
    regrade_question = _off_the_loop(Client.regrade_question)
    merge_students = _off_the_loop(Client.merge_students)
    rename_skill = _off_the_loop(Client.rename_skill)

    erase_inactive = _off_the_loop(Client.erase_inactive)
    delete_tenant = _off_the_loop(Client.delete_tenant)
    export_student = _off_the_loop(Client.export_student)
    erase_student = _off_the_loop(Client.erase_student)
    close = _off_the_loop(Client.close)

    @property
    def tenant(self) -> str:
        return self.sync.tenant

    @property
    def mastery_rule(self) -> MasteryRule:
        return self.sync.mastery_rule

    def for_tenant(self, tenant: IdLike) -> Self:
        """A client for another tenant, on the same connections. There is nothing to await."""
        return type(self)(self.sync.for_tenant(tenant))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
