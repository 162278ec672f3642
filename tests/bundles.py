"""Bundles for tests, made from the starter without torch."""

from dataclasses import replace

import numpy as np

from learntrace.model.bundle import Bundle, starter_bytes


def variant(name="variant", question_skills=None, shift=0.5, extras=None, known_shift=0):
    """The starter with other numbers. It knows the questions in `question_skills`."""
    starter = Bundle.from_bytes(starter_bytes())
    question_skills = question_skills or {}
    skills = sorted({skill for tags in question_skills.values() for skill in tags})
    manifest = starter.manifest.model_copy(
        update={
            "architecture": name,
            "questions": list(question_skills),
            "skills": skills,
            "question_skills": [list(map(skills.index, tags)) for tags in question_skills.values()],
        }
    )
    skill_table = starter.skill_table.repeat(len(skills) + 1, 0)
    skill_table[:, 0] += np.float32(shift)
    skill_table[1:, 0] += np.float32(known_shift)
    return replace(
        starter,
        manifest=manifest,
        question_table=starter.question_table.repeat(len(question_skills) + 1, 0),
        skill_table=skill_table,
        extras=extras or {},
    ).to_bytes()
