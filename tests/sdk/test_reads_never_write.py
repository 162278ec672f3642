"""Reads work where writing is impossible, and leave the host's own transaction alone."""

import json
import uuid
from contextlib import closing

import pytest
from sqlalchemy import SingletonThreadPool, StaticPool, create_engine, make_url

import learntrace
from learntrace import Question, Response
from learntrace.engine.tracer import Tracer
from tests.bundles import variant
from tests.support import cli, count, drain, sql


def read_everything(sdk):
    json.dumps(sdk.export_student("ada", all_tenants=True))
    sdk.predict("ada", ["q1"]), sdk.next_question("ada"), sdk.due_for_review("ada")
    sdk.stuck(["ada"]), sdk.class_mastery(["ada", "bob"]), sdk.questions(), sdk.skills()
    assert len(sdk.history("ada")) == len(sdk.export_student("ada")["responses"])
    return {skill: one.attempts for skill, one in sdk.mastery("ada").items()}


def read_only(url):
    url = make_url(url)
    if url.drivername == "sqlite":
        return f"sqlite:///file:{url.database}?mode=ro&uri=true"
    user = f"reader_{uuid.uuid4().hex[:12]}"
    if url.drivername == "postgresql":
        sql(url, f"CREATE USER {user} PASSWORD 'secret' IN ROLE pg_read_all_data")
        sql(url, f"ALTER USER {user} SET default_transaction_read_only = on")
    else:
        sql(url, f"CREATE USER {user}@'127.0.0.1' IDENTIFIED BY 'secret'")
        sql(url, f"GRANT SELECT ON {url.database}.* TO {user}@'127.0.0.1'")
    return url.set(username=user, password="secret").render_as_string(hide_password=False)


def test_stale_states_are_read_from_a_read_only_database(database_url, tmp_path):
    with learntrace.connect(database_url) as sdk, Tracer.open(database_url) as tracer:
        sdk.record_response("ada", "q1", correct=True, skills=["old"])
        sdk.register_questions([Question("q1", ["new"])])
        tracer.models.activate("default", variant())
        with learntrace.connect(replica_url := read_only(database_url)) as replica:
            assert read_everything(replica) == {"new": 1}
            with pytest.raises(learntrace.ConfigurationError, match="refused"):
                replica.record_response("ada", "q1", correct=True)
        cli("export", "mastery", tmp_path / "mastery.csv", "--database", replica_url)
    assert "ada,new," in (tmp_path / "mastery.csv").read_text()


@pytest.mark.parametrize("max_unapplied", [1000, 7])
def test_a_client_on_a_replica_reads_its_own_unapplied_events(
    on_kafka, postgres_url, max_unapplied
):
    with learntrace.connect(read_only(postgres_url), max_unapplied=max_unapplied) as sdk:
        for student in ("ada", "bob"):
            sdk.record_responses(
                Response(student, "q1", correct=True, skills=["a"], event_id=number)
                for number in range(150)
            )
        assert read_everything(sdk) == {"a": 150}
        sdk.regrade("ada", 0, score=0.5)
        assert [row["score"] for row in sdk.export_student("ada")["corrections"]] == [0.5]
        assert count(postgres_url, "responses") == 0
        drain()
        assert read_everything(sdk) == {"a": 150}


@pytest.mark.parametrize(
    ("pool", "options"),
    [
        (StaticPool, {}),
        (StaticPool, {"autocommit": False}),
        (SingletonThreadPool, {}),
    ],
)
@pytest.mark.parametrize("ending", ["commit", "rollback"])
def test_the_hosts_open_write_on_a_shared_connection_stays_the_hosts(pool, options, ending):
    engine = create_engine("sqlite://", poolclass=pool, connect_args=options)
    with engine.begin() as host:
        host.exec_driver_sql("CREATE TABLE grades (mark)")
    with learntrace.connect(engine) as sdk:
        sdk.record_response("ada", "q1", correct=True, skills=["old"])
        sdk.register_questions([Question("q1", ["new"])])
        with engine.connect() as host:
            host.exec_driver_sql("INSERT INTO grades VALUES (1)")
            assert read_everything(sdk) == {"new": 1}
            learntrace.connect(engine).close()
            with pytest.raises(learntrace.ConfigurationError, match="Commit that first"):
                sdk.record_response("ada", "q1", correct=True)
            getattr(host, ending)()
        sdk.record_response("ada", "q1", correct=True)
        sdk.erase_student("bob")
        assert read_everything(sdk) == {"new": 2}
    with closing(engine.connect()) as host:
        assert len(host.exec_driver_sql("SELECT * FROM grades").all()) == (ending == "commit")
    engine.dispose()


def test_a_servers_one_connection_is_not_shared(postgres_url):
    engine = create_engine(postgres_url, poolclass=StaticPool)
    with pytest.raises(learntrace.ConfigurationError, match="StaticPool"):
        learntrace.connect(engine)
