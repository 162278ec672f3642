"""The one rule: a student's state is the active model folded over that student's log, in order.

`intake` decides which events are news, `plan` folds them without writing, and `write` stores a
plan. `apply` is all three. A read is the first two, so the two cannot disagree.
"""
