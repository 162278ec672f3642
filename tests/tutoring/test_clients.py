"""The asyncio client, and the client for users' tests."""

import asyncio
import inspect
import subprocess
import sys
import threading

import pytest
from sqlalchemy import create_engine, event

import learntrace.testing
from learntrace import AsyncClient, BundleError, Client, InvalidInputError, LearntraceError

METHODS = [name for name in dir(Client) if not name.startswith("_") and name != "for_tenant"]


@pytest.mark.parametrize("name", METHODS)
def test_every_method_can_be_awaited_with_the_same_arguments(name):
    method = getattr(AsyncClient, name)
    assert inspect.iscoroutinefunction(method)
    assert inspect.unwrap(method) is getattr(Client, name)


def test_concurrent_calls_give_the_plain_clients_results(sdk):
    async def main():
        client = AsyncClient(sdk).for_tenant("school")
        assert (client.tenant, client.mastery_rule) == ("school", sdk.mastery_rule)
        await asyncio.gather(*(client.record_response("ada", q, correct=True) for q in range(20)))
        with pytest.raises(InvalidInputError, match="correct, score"):
            await client.record_response("ada", "q")
        return await client.history("ada")

    changes = asyncio.run(main())
    assert len(changes) == 20
    assert changes == sdk.for_tenant("school").history("ada")


def test_the_database_is_never_touched_from_the_loop(tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path / 'lms.db'}")
    threads = set()
    event.listen(engine, "checkout", lambda *_: threads.add(threading.current_thread()))

    async def main():
        async with learntrace.connect_async(engine, tenant="school") as client:
            await client.record_response("ada", "q1", correct=True)
            assert (await client.next_question("ada", ["q2"])).question_id == "q2"
        with pytest.raises(LearntraceError, match="closed"):
            await client.mastery("ada")

    asyncio.run(main())
    engine.dispose()
    assert threads and threading.current_thread() not in threads


def test_connecting_leaves_even_the_slow_imports_to_a_thread():
    program = """
import asyncio, sys, learntrace
async def main():
    connecting = learntrace.connect_async("sqlite://")
    assert not {"numpy", "sqlalchemy", "pydantic"} & set(sys.modules)
    client = await connecting
    await client.close()
asyncio.run(main())
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_testing_client_ignores_the_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEARNTRACE_DATABASE_URL", f"sqlite:///{tmp_path / 'production.db'}")
    # Either would be refused if it were read.
    monkeypatch.setenv("LEARNTRACE_KAFKA_OPTIONS", "not JSON")
    monkeypatch.setenv("LEARNTRACE_TOPIC", "not a topic")
    with learntrace.testing.connect() as one, learntrace.testing.connect() as other:
        assert one.record_response("ada", "q1", correct=True).via == "sql"
        assert one.mastery("ada") and not other.mastery("ada")
    assert list(tmp_path.iterdir()) == []


def test_the_testing_client_names_a_missing_bundle(tmp_path):
    with pytest.raises(BundleError, match="absent"):
        learntrace.testing.connect(bundle=tmp_path / "absent.bundle")
