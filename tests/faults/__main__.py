"""python -m tests.faults --events N --faults N --seed N [--three-brokers] [--pgbouncer]"""

import argparse
import shutil
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from scripts.servers import Kafka, KafkaCluster, PgBouncer, Postgres
from tests.faults.harness import BOUND_S, run

parser = argparse.ArgumentParser(description="Run traffic through faults, and check the database.")
parser.add_argument("--events", type=int, default=20_000, help="send at least this many")
parser.add_argument("--faults", type=int, default=17)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--three-brokers", action="store_true")
parser.add_argument("--pgbouncer", action="store_true")
arguments = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="learntrace-faults-"))
print(f"Logs and ledgers are in {folder}, and stay there if the run fails.")
with (
    KafkaCluster() if arguments.three_brokers else Kafka() as kafka,
    Postgres() as postgres,
    PgBouncer(postgres) if arguments.pgbouncer else nullcontext() as pooler,
):
    report = run(
        folder,
        kafka,
        postgres,
        say=lambda line: print(time.strftime("%X"), line, flush=True),
        events=arguments.events,
        faults=arguments.faults,
        seed=arguments.seed,
        pooler=pooler,
    )
verdict = report.verdict
print(f"""
events        {verdict.events:,} distinct and acknowledged, of {verdict.students:,} students
calls         {", ".join(f"{number:,} {kind}" for kind, number in sorted(report.calls.items()))}
faults        {report.faults.total()} of {len(report.faults)} kinds
lost          {len(verdict.lost)}
doubled       {len(verdict.doubled)}
differing     {len(verdict.differing)}
unerased      {len(verdict.unerased)}
rejects       {report.rejects} of {report.bad_messages} bad messages
single calls  {report.single_calls:,}: {report.through_sql:,} through SQL, {report.raised:,} raised
slowest       {report.slowest_s:.2f} s, against a bound of {BOUND_S} s
sent again    {report.sent_again} calls that only a restored database had""")
for name, found in verdict.failures.items():
    print(f"{name}: {found[:10]}")
if not report.passed or verdict.events < arguments.events:
    raise SystemExit("FAILED")
shutil.rmtree(folder)
