import polars as pl
import pytest

from benchmarks.real_mastery import on_cards
from learntrace.formats import read_history
from learntrace.model.bundle import starter_bytes
from learntrace.model.runtime import Model
from learntrace.model.state import Answer, State
from learntrace_training.data.simulation import simulate
from learntrace_training.directions import check_directions, share_moving_right
from learntrace_training.evaluation.metrics import measure
from learntrace_training.evaluation.predictions import predict_history
from tests.training.small import strangers

DAY = 86_400


@pytest.fixture(scope="module")
def starter():
    return Model(starter_bytes())


@pytest.mark.parametrize(("name", "least"), [("assist2009", 0.70), ("dbe_kt22", 0.635)])
def test_it_predicts_real_students_whom_it_never_saw(starter, shared, name, least):
    rows = read_history(shared / "data" / f"{name}.test.csv.gz")
    assert measure(rows["score"].to_numpy(), predict_history(starter, rows))["auc"] >= least
    sample = rows.filter(pl.col("student_id").rank("dense") <= 40)
    assert share_moving_right(starter, sample) == 1


def test_it_knows_no_ids_and_passes_the_direction_checks(starter):
    assert starter.manifest.questions == starter.manifest.skills == []
    assert check_directions(starter, strangers()) == []


def test_a_short_run_gives_mastery_and_months_take_it_away(starter):
    state, seen = State(), []
    for number in range(8):
        starter.update([state], [[Answer(f"q{number}", ("fractions",), 1.0, 30.0 * number)]])
        seen.append(state.skills["fractions"].probability)
    assert seen[0] < 0.85 < seen[6]
    next_day, later = (starter.mastery([state], [["fractions"]], d * DAY) for d in (1, 90))
    assert later < 0.85 < next_day


def test_simulated_students_are_repeatable_and_in_order():
    responses = list(simulate(300, 4, questions=5, skills=9))
    assert responses == list(simulate(300, 4, questions=5, skills=9))
    assert responses != list(simulate(300, 4, questions=5, skills=9, seed=1))
    assert len({response.student_id for response in responses}) == 300
    times = [[response.occurred_at for response in responses[n : n + 4]] for n in range(0, 1200, 4)]
    assert all(own == sorted(set(own)) for own in times)


def test_it_foretells_forgetting_better_than_fsrs(shared):
    starter, fsrs = on_cards(shared / "data")["all"].values()
    assert starter["auc"] > fsrs["auc"] and starter["log_loss"] < fsrs["log_loss"]
