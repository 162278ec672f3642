"""The teacher's pages and the student's, as an ASGI app."""

from learntrace_consumer.pages.app import dashboard
from learntrace_consumer.pages.viewers import Learner, Teacher

__all__ = ["Learner", "Teacher", "dashboard"]
