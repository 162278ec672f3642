"""Every fault. Each takes the deployment and the run's random numbers, and cleans up after."""

import signal
import sys
import time

from learntrace.engine.tracer import Tracer
from scripts.servers import KafkaCluster
from tests.faults import tools
from tests.faults.deployment import PARTITIONS
from tests.faults.workload import TENANTS, other_bundle
from tests.support import sql

# Longer than a client waits for both stores together, so that its limits are reached.
LONG_OUTAGE_S = 11


def consumer_killed(site, rng):
    site.kill(rng.choice(site.consumers()))
    site.start_consumer()


def consumer_killed_between_commit_and_poll(site, rng):
    name = site.start_consumer(sys.executable, "-m", "tests.faults.doomed_worker")
    status = site.wait_until(site.running[name].poll, "the worker has committed", may_exit=name)
    assert status == -signal.SIGKILL, site.log(name)
    del site.running[name]


def consumer_frozen_past_its_session(site, rng):
    name = rng.choice(site.consumers())
    site.running[name].send_signal(signal.SIGSTOP)
    site.wait_until(lambda: name not in site.members(), "the group drops the frozen worker")
    time.sleep(rng.uniform(0, 3))
    site.running[name].send_signal(signal.SIGCONT)


def consumer_joins_and_another_leaves(site, rng):
    leaver = rng.choice(site.consumers())
    site.start_consumer()
    site.wait_until_joined()
    site.terminate(leaver)


def producer_killed(site, rng):
    workload = rng.choice(site.workloads)
    site.kill(workload.producer)
    site.start_producer(workload)


def broker_killed(site, rng):
    site.kafka.stop()
    site.wait_for_call("sql")
    site.kafka.start()


def broker_frozen(site, rng):
    site.kafka.freeze()
    site.wait_for_call("sql")
    time.sleep(rng.uniform(0, 6))
    site.kafka.thaw()


def database_crashed(site, rng):
    site.postgres.stop()
    time.sleep(rng.uniform(0, 3))
    site.postgres.start()


def database_frozen(site, rng):
    site.postgres.freeze()
    time.sleep(rng.uniform(1, 6))
    site.postgres.thaw()


def connections_cut_mid_transaction(site, rng):
    # Only a transaction that has written something has an id.
    cut = (
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE datname = :name AND backend_xid IS NOT NULL"
    )
    for _ in range(3):
        site.wait_until(lambda: sql(site.postgres.url, cut, name=site.name), "a write is cut")


def both_killed(site, rng):
    site.kafka.stop()
    site.postgres.stop()
    time.sleep(rng.uniform(1, 3))
    for server in rng.sample([site.kafka, site.postgres], 2):
        server.start()


def both_frozen(site, rng):
    site.kafka.freeze()
    site.postgres.freeze()
    time.sleep(LONG_OUTAGE_S)
    for server in rng.sample([site.kafka, site.postgres], 2):
        server.thaw()


def model_swapped(site, rng):
    tenant, bundle = rng.choice(TENANTS), other_bundle(rng.getrandbits(32))
    with Tracer.open(site.url) as tracer:
        site.wait_until(lambda: tracer.models.activate(tenant, bundle), "the model is active")


def partitions_added(site, rng):
    known = len(site.partitions())
    with tools.admin(site.kafka.address) as admin:
        admin.create_partitions({site.name: known + 2})
    site.wait_until(lambda: len(site.partitions()) > known, "the broker has the new partitions")
    tools.produce(site.kafka.address, site.name, [b"<new/>"], partition=known)
    site.bad_messages_sent += 1
    producer_killed(site, rng)  # a new process uses them at once, and the others in a minute


def topic_deleted_and_created_again(site, rng):
    # What is still unread goes with a topic. That loss has a test of its own.
    with site.producers_held():
        site.wait_until_applied()
        with tools.admin(site.kafka.address) as admin:

            def topic_id():
                (topic,) = admin.describe_topics([site.name])
                return None if topic["error_code"] else topic["topic_id"]

            old = topic_id()
            admin.delete_topics([site.name])
            # The broker may list the old one, and take writes to it, for a moment more.
            site.wait_until(lambda: topic_id() not in (None, old), "the topic is created")
    topic = site.wait_until(site.end_offsets, "the topic exists")
    assert len(topic[1]) == PARTITIONS, "a client had the broker create it, with its own defaults"


def database_restored_from_an_older_dump(site, rng):
    began = time.time()
    tools.dump(site.url, site.folder / "dump")
    site.wait_for_call("kafka")
    site.wait_until_applied()
    tools.restore(site.url, site.folder / "dump")
    site.restores.append((began, time.time()))


def bad_messages(site, rng):
    key = f"north/nobody-{rng.getrandbits(32)}".encode()
    tools.produce(site.kafka.address, site.name, tools.BAD_MESSAGES.values(), key)
    site.bad_messages_sent += len(tools.BAD_MESSAGES)


def leader_killed(site, rng):
    broker = site.kafka.brokers[rng.choice(site.partitions())["leader_id"]]
    broker.stop()
    site.wait_for_call("kafka")
    site.wait_until_applied()
    broker.start()
    site.wait_until_in_sync()


def brokers_restarted_in_turn(site, rng):
    for broker in site.kafka.brokers.values():
        broker.process.terminate()
        broker.process.wait()
        broker.start()
        site.wait_until_in_sync()


def pooler_killed(site, rng):
    site.pooler.stop()
    time.sleep(rng.uniform(0, 2))
    site.pooler.start()


def kinds_for(kafka, pooler):
    kinds = FAULTS + ([pooler_killed] if pooler else [])
    if not isinstance(kafka, KafkaCluster):
        return kinds
    lone = broker_killed, broker_frozen, both_killed, both_frozen
    return [leader_killed, brokers_restarted_in_turn, *(one for one in kinds if one not in lone)]


FAULTS = [
    consumer_killed,
    consumer_killed_between_commit_and_poll,
    consumer_frozen_past_its_session,
    consumer_joins_and_another_leaves,
    producer_killed,
    broker_killed,
    broker_frozen,
    database_crashed,
    database_frozen,
    connections_cut_mid_transaction,
    both_killed,
    both_frozen,
    model_swapped,
    partitions_added,
    topic_deleted_and_created_again,
    database_restored_from_an_older_dump,
    bad_messages,
]
