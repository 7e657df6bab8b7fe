# See docs/deployment.md. Passwords come from .env, and have no defaults.

name: anchorscope

x-anchorscope: &anchorscope
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    ANCHORSCOPE_DATABASE_URL: postgresql://anchorscope@postgres/anchorscope
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    ANCHORSCOPE_BROKER_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}@redis:6379/0
    ANCHORSCOPE_PUBLIC_URL: ${ANCHORSCOPE_PUBLIC_URL:-}
    ANCHORSCOPE_MODEL: ${ANCHORSCOPE_MODEL:-}
    ANCHORSCOPE_MODELS: ${ANCHORSCOPE_MODELS:-}
    ANCHORSCOPE_JUDGE: ${ANCHORSCOPE_JUDGE:-}
    ANCHORSCOPE_ENDPOINTS: ${ANCHORSCOPE_ENDPOINTS:-}
  volumes:
    - data:/data
    - models:/models

x-server: &server
  <<: *anchorscope
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *server
  stop_grace_period: 20s
  # HF_TOKEN and the endpoints' keys, which the web container never sees.
  env_file:
    - path: worker.env
      required: false

services:
  web:
    <<: *server
    build: { context: ., target: web }
    ports:
      - ${WEB_ADDRESS:-127.0.0.1:8000}:8000

  worker:
    <<: *worker
    build: { context: ., target: worker }

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    build: { context: ., target: worker-gpu }
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }

  migrate:
    <<: *anchorscope
    build: { context: ., target: web }
    command: [anchorscope, migrate]
    healthcheck:
      disable: true
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: anchorscope
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it first sets itself up, it answers only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, anchorscope]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    # It holds nothing that must last.
    command: [sh, -c, 'exec redis-server --save "" --requirepass "$$REDISCLI_AUTH"']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep PONG]
      interval: 5s

volumes:
  data:
  models:
  postgres:
