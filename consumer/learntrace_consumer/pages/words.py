"""Each word and number that the pages use, defined once."""

from typing import NamedTuple

from learntrace.tutoring.levels import Level


class Status(NamedTuple):
    name: str
    sign: str
    style: str
    meaning: str


STATUSES: dict[int, Status] = {
    Level.STUCK: Status(
        "Stuck", "!", "s", "Six or more answers, and clearly more of them missed than known."
    ),
    Level.WEAK: Status("Weak", "▼", "w", "A low chance, and enough answers to trust that."),
    Level.DUE: Status("Review due", "↻", "d", "Mastered once, but it has faded or slipped."),
    Level.LEARNING: Status("Learning", "◐", "l", "A fair or good chance, but not mastered yet."),
    Level.UNCLEAR: Status(
        "Too little evidence", "?", "u", "Too few recent first tries to call it weak or strong."
    ),
    Level.MASTERED: Status("Mastered", "✓", "m", "Unaided first tries leave little doubt."),
}
NUMBERS = {
    "Chance": "How likely a right answer is, on a typical question of the skill.",
    "Likely range": "The true chance is in it at least four times in five. More answers narrow it.",
    "Answers": "Every answer on the skill, repeats too.",
}
QUESTION_NUMBERS = {
    "Students": "How many answered the question. Only each one's first answer counts here.",
    "Difficulty": "How likely an average student is to miss it.",
    "Discrimination": "How much better strong students do: 0 is not at all, and 1 is usual.",
    "In brackets": "The true figure is in this range 19 times in 20.",
    "Weakest, strongest": "The share who chose an option, in that third of the students.",
}
UNTAGGED = "Untagged questions"
