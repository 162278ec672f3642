from datetime import UTC, datetime, timedelta

from learntrace import ChangeKind, Response

START = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)


def practise(sdk, student, scores, skill="add", first=0, **more):
    """A new question each minute, on which choice A is right and B is wrong."""
    return sdk.record_responses(
        [
            Response(
                student,
                f"{skill}-{number}",
                score=score,
                choice="A" if score else "B",
                skills=[skill],
                event_id=f"{skill}-{number}",
                occurred_at=START + timedelta(minutes=number),
            )
            for number, score in enumerate(scores, first)
        ],
        **{"wait": True} | more,
    )


class Listener:
    """An LMS that keeps badges and alerts, and takes each change once."""

    def __init__(self):
        self.cursor, self.seen, self.badges, self.stuck = None, set(), set(), set()

    def hear(self, change):
        if change.id not in self.seen:
            self.seen.add(change.id)
            kind = change.kind
            own = (
                self.badges
                if kind in (ChangeKind.MASTERED, ChangeKind.MASTERY_LOST)
                else self.stuck
            )
            begins = kind in (ChangeKind.MASTERED, ChangeKind.STUCK)
            (own.add if begins else own.discard)((change.student_id, change.skill))

    def poll(self, sdk):
        heard = []
        while page := sdk.changes(self.cursor, limit=50):
            for change in page:
                self.hear(change)
            heard, self.cursor = heard + page, page[-1].cursor
        return [(one.student_id, one.skill, one.kind, one.cause) for one in heard]
