"""Keeps the gradebooks that teachers have turned on up to date."""

import asyncio
import logging
from collections import defaultdict
from dataclasses import dataclass

from fastapi import HTTPException

from learntrace import Client, LearntraceError
from learntrace_consumer.lti.courses import Course, ServiceError, Services
from learntrace_consumer.lti.platforms import Platform
from learntrace_consumer.lti.registry import Registry

logger = logging.getLogger("learntrace.http")

EVERY_S = 3600


@dataclass(frozen=True)
class Switch:
    sdk: Client
    registry: Registry
    platform: Platform
    course: Course

    def is_on(self) -> bool:
        return bool(self.registry.read("gradebook", Course, self.course.name))

    def turn(self, on: bool) -> None:
        if not on:
            self.registry.delete("gradebook", self.course.name)
            return
        try:
            Services(self.registry, self.platform, self.course).send_grades(self.sdk, {})
        except ServiceError as error:
            message = f"The LMS did not take every grade ({error}), so sending stays as it was."
            raise HTTPException(502, message) from error
        self.registry.save("gradebook", self.course.name, self.course, self.platform.setup.tenant)


async def keep_sending(sdk: Client, registry: Registry) -> None:
    sent: dict[str, dict[str, int]] = defaultdict(dict)

    def send_all() -> None:
        for course in registry.read("gradebook", Course):
            if platform := registry.platform(course.platform):
                try:
                    Services(registry, platform, course).send_grades(sdk, sent[course.name])
                except (ServiceError, LearntraceError) as error:
                    logger.warning("The gradebook of %a was not updated: %s", course.id, error)

    while True:
        try:
            await asyncio.to_thread(send_all)
        except Exception as error:
            logger.warning("Gradebooks were not updated, and will be in an hour: %s", error)
        await asyncio.sleep(EVERY_S)
