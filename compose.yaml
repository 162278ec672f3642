# Kafka, PostgreSQL and one consumer, for development. This file is untried: the project's tests
# use scripts/services, which needs no Docker.
#
#   export POSTGRES_PASSWORD=choose-one PGPASSWORD=choose-one
#   docker compose up
#   export LEARNTRACE_KAFKA=127.0.0.1:9092
#   export LEARNTRACE_DATABASE_URL=postgresql://learntrace@127.0.0.1/learntrace
#
# The password stays out of the URLs, where it would need escaping. The driver reads PGPASSWORD.
services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data

  postgres:
    image: postgres:18
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql"]
    environment:
      POSTGRES_USER: learntrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username learntrace
      interval: 2s
      retries: 30

  consumer:
    build:
      context: .
      dockerfile_inline: |
        FROM python:3.14-slim
        COPY . /source
        RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[postgres]'
        USER nobody
    command: sh -c "learntrace migrate && exec learntrace consume"
    restart: unless-stopped
    environment:
      LEARNTRACE_KAFKA: kafka:19092
      LEARNTRACE_DATABASE_URL: postgresql://learntrace@postgres/learntrace
      PGPASSWORD: ${POSTGRES_PASSWORD}
    depends_on:
      kafka: { condition: service_started }
      postgres: { condition: service_healthy }

volumes:
  kafka:
  postgres:
