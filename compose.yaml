# Copy .env.example to .env and fill it in, put your SQLite files in ./databases, then: docker compose up --build -d
services:
  askrows:
    build: .
    # Compose takes a $ in this file for a variable, unless the value is in single quotes.
    env_file: .env
    # localhost in a URL is the container itself. This name is the machine that it runs on.
    extra_hosts: ["host.docker.internal:host-gateway"]
    # These win over .env, whose values may be meant for the host.
    environment:
      REDIS_URL: redis://redis:6379
      ASKROWS_DATA_DIR: /data
      ASKROWS_MODEL_DIR: /data/models
    volumes:
      - data:/data
      # ASKROWS_DB_SHOP=./databases/shop.sqlite then holds inside and outside. A file in WAL mode needs :rw.
      - ./databases:/app/databases:ro
    # For Slack's HTTP mode, behind an HTTPS proxy:
    # ports: ["127.0.0.1:3000:3000"]
    depends_on:
      redis:
        condition: service_healthy
    init: true
    restart: unless-stopped
    # Running questions get 7 s.
    stop_grace_period: 15s

  redis:
    image: redis:7-alpine
    # BullMQ needs noeviction. Nothing is saved, as the store can refill the queue.
    command: ["redis-server", "--maxmemory-policy", "noeviction", "--save", ""]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 5s
    restart: unless-stopped

volumes:
  data:
