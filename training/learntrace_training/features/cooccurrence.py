"""Vectors that are close for questions that are met together, such as in one worksheet.

They factorise who met what, and when. No score goes in, so they cannot leak one.
"""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from learntrace.model.bundle import Floats
from learntrace_training.data.dataset import Dataset

# Questions within one run of so many answers count as met together.
SITTING = 16
# The cap keeps the bundle of a huge bank small.
LEAST_RESPONSES, MOST_VECTORS = 3, 50_000


def cooccurrence_vectors(data: Dataset, width: int, seed: int) -> Floats:
    """[questions, width], of unit length, or zeros for a rare question."""
    question = data.steps.question
    sitting = np.cumsum(data.position % SITTING == 0) - 1
    met = sparse.csr_array((np.ones(len(question), np.float32), (question, sitting)))
    count = met.sum(1)
    kept = data.common_questions(LEAST_RESPONSES, MOST_VECTORS)
    vectors = np.zeros((data.question_count, width), np.float32)
    if len(kept):
        scaled = sparse.diags_array(count[kept] ** -0.25) @ met[kept]
        scaled = scaled @ sparse.diags_array(1 / np.sqrt(scaled.sum(0) + 1))
        left, _, _ = randomized_svd(scaled, min(width, *scaled.shape), n_iter=4, random_state=seed)
        vectors[kept, : left.shape[1]] = left / (np.linalg.norm(left, axis=1, keepdims=True) + 1e-6)
    return vectors
