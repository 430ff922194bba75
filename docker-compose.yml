x-cldssm: &cldssm
  build:
    context: .
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    redis:
      condition: service_healthy

services:
  api:
    <<: *cldssm
    # Only this machine reaches the published port. Set CLDSSM_API_KEY before you publish it further.
    command: [cldssm, serve, --host, 0.0.0.0, --port, "8000", --no-worker, --allow-unauthenticated]
    environment:
      CLDSSM_REDIS_URL: redis://redis:6379/0
      CLDSSM_API_KEY: ${CLDSSM_API_KEY:-}
      CLDSSM_ALLOWED_HOSTS: api
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/health', trust_env=False).raise_for_status()"]
      interval: 10s
      start_period: 3m

  worker:
    <<: *cldssm
    command: [cldssm, worker]
    environment:
      CLDSSM_REDIS_URL: redis://redis:6379/0
      CLDSSM_WORKER_ALIVE_FILE: /tmp/alive
    healthcheck:
      test: [CMD, sh, -c, "find /tmp/alive -mmin -1 | grep -q ."]
      interval: 10s
      start_period: 3m

  redis:
    image: valkey/valkey:9.1-alpine
    command: [valkey-server, --port, "6379", --dir, /data, --appendonly, "yes", --appendfsync, always,
              --maxmemory-policy, noeviction, --save, ""]
    restart: unless-stopped
    volumes:
      - redis-data:/data
    healthcheck:
      test: [CMD, sh, -c, "valkey-cli -p 6379 ping | grep -q PONG"]
      interval: 2s
      start_period: 3m

  # `docker compose --profile prometheus up` adds these two, which forecast this machine's disks.
  prometheus:
    profiles: [prometheus]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./docker/prometheus:/etc/prometheus:ro
      - prometheus-data:/prometheus
    ports:
      - 127.0.0.1:9090:9090

  node-exporter:
    profiles: [prometheus]
    image: prom/node-exporter:v1.9.1
    command: [--path.rootfs=/host, --collector.disable-defaults, --collector.filesystem]
    restart: unless-stopped
    pid: host
    volumes:
      - /:/host:ro

volumes:
  redis-data:
  prometheus-data:
