"""One run: traffic, faults in a seeded order, and then the check."""

import math
import random
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

import learntrace
from learntrace.model.bundle import starter_bytes
from learntrace.model.runtime import Model
from learntrace.store.states import label_of
from tests.faults import checker, ledger, producer
from tests.faults.deployment import Deployment
from tests.faults.faults import kinds_for
from tests.faults.workload import Workload
from tests.support import count, sql

CONSUMERS = 3
BOUND_S = 10  # within which `record_response` returns or raises
NEW_SHARE = 0.75  # at least this share of bulk calls are neither repeats nor corrections


@dataclass
class Report:
    verdict: checker.Verdict
    faults: Counter
    calls: Counter  # by kind
    single_calls: int  # tries of `record_response`
    raised: int  # of those
    through_sql: int
    slowest_s: float
    sent_again: int  # calls that only a restored database had
    bad_messages: int
    rejects: int

    @property
    def passed(self):
        in_time = self.slowest_s <= BOUND_S
        return not self.verdict.failures and self.rejects == self.bad_messages and in_time


def run(folder, kafka, postgres, *, events, faults, seed, pooler=None, kinds=None, say=print):
    kinds = kinds or kinds_for(kafka, pooler)
    rng = random.Random(seed)
    students, size = max(50, events // 200), min(500, max(20, events // 400))
    workloads = [
        Workload(seed, "bulk0", students, size),
        Workload(seed, "bulk1", students, size),
        Workload(seed, "single0", students, 1),
        Workload(seed, "single1", students, 1),
    ]
    bulk_calls = math.ceil(events / 2 / size / NEW_SHARE)
    rounds = math.ceil(faults / len(kinds))
    order = [fault for _ in range(rounds) for fault in rng.sample(kinds, len(kinds))][:faults]

    with closing(Deployment(folder, kafka, postgres, workloads, pooler)) as site:
        for _ in range(CONSUMERS):
            site.start_consumer()
        site.wait_until_joined()
        for workload in workloads:
            site.start_producer(workload)
        site.wait_for_call("kafka")
        for number, fault in enumerate(order, 1):
            say(f"{number}/{faults} {fault.__name__.replace('_', ' ')}")
            site.allow_bulk_calls(bulk_calls * number // faults)
            time.sleep(rng.uniform(0.1, 0.8))
            fault(site, rng)
            site.wait_for_call("kafka")
            site.wait_until_joined()
        site.allow_bulk_calls(bulk_calls)
        site.wait_until(
            lambda: all(site.calls_made(one) >= bulk_calls for one in workloads if one.size > 1),
            "the producers finish",
        )
        for workload in workloads:
            # A bulk producer has no call left to finish, and may be only just starting.
            (site.terminate if workload.size == 1 else site.kill)(workload.producer)
        entries = [entry for one in workloads for entry in ledger.read(site.ledger_of(one))]
        sent_again = _repeat_fallback_writes(site, entries)
        site.wait_until_applied()
        site.wait_until(lambda: _all_refolded(site.url), "idle consumers refold stale states")
        for name in site.consumers():
            site.terminate(name)

    say("Checking")
    singles = [e for e in entries if e.call.kind == "record" and len(e.call.answers) == 1]
    durations = [duration for entry in singles for duration in entry.durations]
    return Report(
        verdict=checker.check(site.url, [entry.call for entry in entries]),
        faults=Counter(fault.__name__ for fault in order),
        calls=Counter(entry.call.kind for entry in entries),
        single_calls=len(durations),
        raised=len(durations) - len(singles),
        through_sql=sum(entry.via == "sql" for entry in singles),
        slowest_s=max(durations),
        sent_again=sent_again,
        bad_messages=site.bad_messages_sent,
        rejects=count(site.url, "rejects"),
    )


def _repeat_fallback_writes(site, entries):
    """Stands in for point-in-time recovery, which a write that Kafka never had depends on."""
    calls = [
        entry.call
        for entry in entries
        if entry.via == "sql"
        and any(entry.ended >= began and entry.began <= ended for began, ended in site.restores)
    ]
    with learntrace.connect(site.url, kafka="") as sdk:
        for call in calls:
            producer.send_until_it_returns(sdk, call)
    return len(calls)


def _all_refolded(url):
    stale = """
        SELECT 1 FROM learntrace_student_states state JOIN learntrace_tenants tenant USING (tenant)
        WHERE state.model_id <> coalesce(tenant.model_id, :starter) || :format LIMIT 1
    """
    return not sql(url, stale, starter=Model(starter_bytes()).id, format=label_of(""))
