# Three replicas behind nginx, with PostgreSQL, a shared volume and Prometheus. See docs/operations.md.
name: logitd

x-replica: &replica
  build: ..
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  mem_limit: 2g
  stop_grace_period: 60s
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    # The database is on this file's own network, which does not leave the machine.
    LOGITD_DATABASE_URL: postgres://logitd@postgres/logitd?sslmode=disable
    PGPASSWORD: ${POSTGRES_PASSWORD:?put it in deploy/.env}
    LOGITD_STORAGE_URL: file:///storage
    LOGITD_ADMIN_KEY: ${LOGITD_ADMIN_KEY:?put it in deploy/.env}
    LOGITD_READ_KEY: ${LOGITD_READ_KEY:?put it in deploy/.env}
    LOGITD_SCORE_KEY: ${LOGITD_SCORE_KEY:?put it in deploy/.env}

services:
  nginx:
    image: nginx:1.28-alpine
    restart: unless-stopped
    depends_on: [logitd-1, logitd-2, logitd-3]
    # This is plain HTTP. Put TLS in front of it before you publish it beyond loopback.
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro

  # The addresses are fixed, because nginx looks a name up only when it starts.
  # Each data dir is a named volume, so that its journal of decisions outlives `docker compose down`.
  logitd-1:
    <<: *replica
    networks: {default: {ipv4_address: 172.29.80.11}}
    volumes: [storage:/storage, data-1:/data]
  logitd-2:
    <<: *replica
    networks: {default: {ipv4_address: 172.29.80.12}}
    volumes: [storage:/storage, data-2:/data]
  logitd-3:
    <<: *replica
    networks: {default: {ipv4_address: 172.29.80.13}}
    volumes: [storage:/storage, data-3:/data]

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: logitd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in deploy/.env}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=logitd]
      interval: 2s
      retries: 30
    volumes:
      - database:/var/lib/postgresql/data

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command: [--config.file=/etc/logitd/prometheus-compose.yaml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    secrets: [logitd-read-key]
    volumes:
      - ./monitoring:/etc/logitd:ro
      - metrics:/prometheus

secrets:
  logitd-read-key:
    environment: LOGITD_READ_KEY

networks:
  default:
    ipam:
      config:
        - subnet: 172.29.80.0/24
          ip_range: 172.29.80.128/25

volumes:
  database:
  storage:
  data-1:
  data-2:
  data-3:
  metrics:
