"""Sends a file of responses through the whole pipeline, and checks every stored prediction.

    scripts/services python examples/replay.py answers.csv [--train other.csv] [--model dynemb]

It trains a model and activates it. Then it interleaves the students, and records their answers
one by one: record_response -> Kafka -> two consumers -> PostgreSQL. Each stored prediction must be
within 1e-4 of `learntrace evaluate`'s and of the torch model's. It needs the `train` extra.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import uuid
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

import learntrace
from learntrace.formats import read_history
from learntrace_training.training import train

TOLERANCE = 1e-4
LEARNTRACE = str(Path(sys.executable).with_name("learntrace"))


def command(*arguments):
    subprocess.run([LEARNTRACE, *arguments], check=True)


def send(history, tenant):
    """Every student's first answer, then every second. The event id is the row's number."""
    # A question has the skills of its first tagged row, whichever row is sent first.
    tagged = history.filter(pl.col("skills").list.len() > 0).unique("question_id", keep="first")
    skills = dict(tagged.select("question_id", "skills").rows())
    turn = pl.int_range(pl.len()).over("student_id")
    interleaved = history.with_row_index("event_id").sort(turn, maintain_order=True)
    # Left to the clock, answers without times would be forgotten a little as the replay goes on.
    instant = datetime.now(UTC) + pl.duration(microseconds="event_id")
    interleaved = interleaved.with_columns(pl.col("occurred_at").fill_null(instant))
    fields = [
        "student_id",
        "question_id",
        "score",
        "occurred_at",
        "duration_s",
        "hints",
        "event_id",
    ]
    with learntrace.connect(tenant=tenant) as sdk:
        routes = [
            sdk.record_response(**row, skills=skills.get(row["question_id"])).via
            for row in interleaved.select(fields).iter_rows(named=True)
        ]
    print(f"Recorded {len(routes):,} responses, {routes.count('kafka'):,} of them through Kafka.")


def through_the_pipeline(history, bundle, tenant):
    command("migrate")
    command("models", "activate", bundle, "--tenant", tenant)
    command("consume", "--until-idle")  # creates the topic
    consumers = [subprocess.Popen([LEARNTRACE, "consume"]) for _ in range(2)]
    try:
        send(history, tenant)
        command("consume", "--until-idle")
    finally:
        for consumer in consumers:
            consumer.terminate()
            consumer.wait()
    log = bundle.with_name("log.parquet")
    command("export", "responses", log, "--tenant", tenant)
    return pl.read_parquet(log).sort(pl.col("event_id").cast(int))["predicted"].to_numpy()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("--train", type=Path, help="the file to train on; default: the same one")
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    if not os.environ.get("LEARNTRACE_KAFKA"):
        sys.exit("LEARNTRACE_KAFKA is not set. Run this under scripts/services.")

    history = read_history(arguments.file)
    trained = train(read_history(arguments.train or arguments.file), arguments.model, say=print)
    with tempfile.TemporaryDirectory() as folder:
        bundle, predictions = Path(folder, "model.bundle"), Path(folder, "predictions.csv")
        bundle.write_bytes(trained.bundle.to_bytes())
        command("evaluate", bundle, arguments.file, "--predictions", predictions)
        in_file_order = pl.read_csv(predictions, columns=["probability"])["probability"].to_numpy()
        stored = through_the_pipeline(history, bundle, f"replay-{uuid.uuid4().hex[:8]}")

    # An install also learns about the questions that the model has not seen.
    seen = history["question_id"].is_in(trained.catalog.questions).to_numpy()
    gaps = {
        "evaluate": np.abs(stored - in_file_order[history["row"].arg_sort().arg_sort()])[
            seen
        ].max(),
        "torch": np.abs(stored - trained.predict(history))[seen].max(),
    }
    for name, gap in gaps.items():
        print(f"Largest difference between a stored prediction and {name}'s: {gap:.1e}")
    if not all(gap <= TOLERANCE for gap in gaps.values()):
        sys.exit(f"That is more than {TOLERANCE}.")


if __name__ == "__main__":
    try:
        main()
    except learntrace.LearntraceError as error:
        sys.exit(f"Error: {error}")
