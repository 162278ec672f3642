"""`learntrace consume`, killed between its first SQL commit of events and its next poll."""

import os
import signal

from learntrace.engine.tracer import Tracer
from learntrace_cli.main import main

apply = Tracer.apply


def apply_and_die(tracer, events, **options):
    applied = apply(tracer, events, **options)
    if applied.stored:
        os.kill(os.getpid(), signal.SIGKILL)
    return applied


if __name__ == "__main__":
    Tracer.apply = apply_and_die
    main()
