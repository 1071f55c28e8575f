# One Slack process and any number of workers, with the store in PostgreSQL. Set up .env and ./databases as for
# compose.yaml, add POSTGRES_PASSWORD, then: docker compose -f compose.workers.yaml up --build -d --scale worker=4
name: askrows-workers

x-askrows: &askrows
  build: .
  # Compose takes a $ in this file for a variable, unless the value is in single quotes.
  env_file: .env
  # localhost in a URL is the container itself. This name is the machine that it runs on.
  extra_hosts: ["host.docker.internal:host-gateway"]
  # These win over .env, whose values may be meant for the host.
  environment:
    REDIS_URL: redis://redis:6379
    ASKROWS_STORE_URL: postgres://askrows:${POSTGRES_PASSWORD:?set it in .env, to letters and digits}@postgres/askrows
    ASKROWS_DATA_DIR: /data
    ASKROWS_MODEL_DIR: /data/models
  volumes:
    # Imported files and local models, which are made once for all.
    - data:/data
    - ./databases:/app/databases:ro
  depends_on:
    redis:
      condition: service_healthy
    postgres:
      condition: service_healthy
  init: true
  restart: unless-stopped
  # Running questions get 7 s.
  stop_grace_period: 15s

services:
  slack:
    <<: *askrows
    command: ["start", "--role", "slack"]

  worker:
    <<: *askrows
    command: ["start", "--role", "worker"]
    deploy:
      replicas: 2

  redis:
    extends:
      file: compose.yaml
      service: redis

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: askrows
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, to letters and digits}
    volumes:
      - store:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that runs the first set-up answers on the socket.
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "askrows"]
      interval: 5s
    restart: unless-stopped

volumes:
  data:
  store:
