import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from learntrace_training.evaluation.metrics import intervals, measure


def test_figures_match_a_case_worked_by_hand():
    figures = measure(np.array([1.0, 1, 0, 0]), np.array([0.85, 0.45, 0.65, 0.15]))
    assert figures == pytest.approx(
        {
            "auc": 0.75,
            "accuracy": 0.5,
            "macro_f1": 0.5,
            "log_loss": -np.log([0.85, 0.45, 0.35, 0.85]).mean(),
            "ece": (0.15 + 0.55 + 0.65 + 0.15) / 4,
        }
    )


def test_partial_credit_is_a_soft_label_for_log_loss_and_calibration():
    score = np.array([0.25, 0.75])
    figures = measure(score, score)
    assert figures["ece"] == pytest.approx(0)
    assert figures["log_loss"] == pytest.approx(-(0.25 * np.log(0.25) + 0.75 * np.log(0.75)))
    assert figures["auc"] == figures["accuracy"] == 1


def test_a_sure_and_wrong_prediction_costs_a_finite_loss():
    assert 10 < measure(np.array([0.0, 1.0]), np.array([1.0, 0.0]))["log_loss"] < 20


def students_who_differ(students=60, answers=40):
    random = np.random.default_rng(1)
    student = np.repeat(np.arange(students), answers)
    logit = random.normal(0, 1, len(student))
    unseen_ability = random.normal(1, 2, students)[student]
    score = (random.logistic(logit + unseen_ability) > 0).astype(float)
    return score, 1 / (1 + np.exp(-logit - 1)), student


def test_intervals_agree_with_a_plain_bootstrap_of_students():
    score, probability, student = students_who_differ()
    found = intervals(score, probability, student, measure(score, probability))

    random, by_student = np.random.default_rng(2), np.arange(len(score)).reshape(60, -1)
    draws = [by_student[random.integers(60, size=60)].ravel() for _ in range(300)]
    auc = [roc_auc_score(score[rows], probability[rows]) for rows in draws]
    accuracy = [((probability[rows] >= 0.5) == score[rows]).mean() for rows in draws]
    assert found["auc"] == pytest.approx(np.percentile(auc, [2.5, 97.5]), abs=0.01)
    assert found["accuracy"] == pytest.approx(np.percentile(accuracy, [2.5, 97.5]), abs=0.015)
    # Resampling responses instead would give about 0.04.
    assert np.ptp(found["accuracy"]) > 0.07


def test_resamples_with_one_class_do_not_spoil_the_interval():
    score, probability, student = np.array([[1, 1, 0, 1], [0.9, 0.8, 0.3, 0.6], [0, 0, 1, 1]])
    assert intervals(score, probability, student, measure(score, probability))["auc"] == (1, 1)
