# See docs/deployment.md. Passwords and settings come from a file named .env beside this one.
name: trajecta

x-trajecta: &trajecta
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    TRAJECTA_DATABASE_URL: postgresql://trajecta:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/trajecta
    TRAJECTA_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  volumes: ["data:/data", "cache:/cache"]

x-migrated: &migrated
  migrate: {condition: service_completed_successfully}
  redis: {condition: service_healthy}

services:
  migrate:
    <<: *trajecta
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *trajecta
    command: [api, --host, 0.0.0.0, --port, "8000"]
    depends_on: *migrated
    restart: unless-stopped
    ports: ["${PUBLISH_ON:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *trajecta
    command: [worker]
    depends_on: *migrated
    restart: unless-stopped
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, trajecta, worker, --check]
      interval: 60s
      start_period: 3m

  postgres:
    image: postgres:15.10-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: trajecta
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, trajecta]
      interval: 5s

  redis:
    image: redis:7.0.15-bookworm
    restart: unless-stopped
    # It carries only wake-ups, so it keeps nothing on disk.
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s

volumes:
  cache:
  data:
  database:
