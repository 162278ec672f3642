"""What to teach next."""

from learntrace.client.base import ClientBase


class Tutoring(ClientBase):
    pass
