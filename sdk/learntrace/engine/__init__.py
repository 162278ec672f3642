"""The one rule: a student's state is the active model folded over that student's log, in order."""
