import argparse
import json
from pathlib import Path

from benchmarks.speed import calls, drain, growth, interfaces, latency, model_only, versions, wide
from benchmarks.speed.bench import CACHE, Bench
from scripts.servers import Kafka, Postgres

PARTS = {
    "drain": drain.run,
    "release": drain.against_release,
    "latency": latency.run,
    "kafka-calls": calls.on_kafka,
    "embedded-calls": calls.embedded,
    "long-history": growth.long_history,
    "long-logs": growth.changes_to_long_logs,
    "many-students": growth.many_students,
    "tenants": drain.many_tenants,
    "bulk": drain.bulk,
    "databases": drain.databases,
    "release-calls": versions.beside_release,
    "features": versions.features,
    "wide-file": wide.run,
    "model": model_only.run,
    "interfaces": interfaces.run,
}

parser = argparse.ArgumentParser(prog="make bench ARGS=...")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of events")
parser.add_argument("--loads", nargs="+", default=["real", "500", "20000", "200000"])
parser.add_argument("--json", type=Path, default=CACHE / "speed.json")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - PARTS.keys():
    parser.error(f"there is no part {unknown.pop()}")

with Kafka() as kafka, Postgres() as postgres:
    bench = Bench(kafka, postgres, arguments.repeats, arguments.scale, arguments.loads)
    for name in arguments.parts or PARTS:
        print(f"\n{name}", flush=True)
        PARTS[name](bench)
        arguments.json.write_text(json.dumps(bench.results, indent=1))
print(f"\nThe figures are also in {arguments.json}.")
