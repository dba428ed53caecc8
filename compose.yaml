# The whole system on one machine:
#
#   echo "VIEWCOUNT_TOKEN=$(openssl rand -hex 16)" > .env
#   docker compose up --build --scale worker=3
#
# The ports are those of `viewcount dev`, on loopback, so the commands reach it with no flags.
name: viewcount

x-viewcount: &viewcount
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  depends_on:
    topic: {condition: service_completed_successfully}
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-servers: &servers
  VIEWCOUNT_BROKERS: kafka:9092
  VIEWCOUNT_POSTGRES: postgres://viewcount@postgres:5432/viewcount
  VIEWCOUNT_REDIS: redis://redis:6379

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

services:
  worker:
    <<: *viewcount
    command: [run, --listen, "0.0.0.0:9100"]
    environment: *servers
    stop_grace_period: 30s
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9100/readyz"]

  api:
    <<: *viewcount
    command: [serve, --listen, "0.0.0.0:18080"]
    environment:
      <<: *servers
      VIEWCOUNT_TOKEN: ${VIEWCOUNT_TOKEN:?put the API's token in .env, as the top of compose.yaml shows}
    ports: ["127.0.0.1:18080:18080"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:18080/healthz"]

  kafka:
    image: &kafka-image apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:9092,OUTSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,OUTSIDE://127.0.0.1:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    ports: ["127.0.0.1:19092:19092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]

  topic:
    image: *kafka-image
    depends_on:
      kafka: {condition: service_healthy}
    # Replay and rebuild reach back as far as the topic does: here, 30 days.
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists
      --topic views --partitions 8 --config retention.ms=2592000000

  # Workers refill Redis from Postgres, so it needs no volume.
  redis:
    image: redis:8.8.0
    restart: unless-stopped
    command: [redis-server, --save, "", --appendonly, "no"]
    ports: ["127.0.0.1:16379:6379"]
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, ping]

  postgres:
    image: postgres:18.3
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_HOST_AUTH_METHOD: trust
    configs:
      - {source: database, target: /docker-entrypoint-initdb.d/viewcount.sql}
      - {source: access, target: /etc/postgresql/pg_hba.conf}
    command: [postgres, -c, hba_file=/etc/postgresql/pg_hba.conf]
    ports: ["127.0.0.1:15432:5432"]
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, viewcount]

configs:
  database:
    content: |
      CREATE ROLE viewcount LOGIN;
      CREATE DATABASE viewcount OWNER viewcount;
  # Only the plain role gets in over the network. The superuser is for `docker compose exec`.
  access:
    content: |
      local all all trust
      host viewcount viewcount all trust

volumes:
  kafka:
  postgres:
