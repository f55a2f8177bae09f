# An office installation. Put POSTGRES_PASSWORD in a file named .env first; see docs/deployment.md.

x-appraisal: &appraisal
  build: .
  restart: unless-stopped
  init: true
  volumes:
    - files:/data
  environment:
    DATABASE_URL: postgres://appraisal@postgres:5432/appraisal
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    REDIS_URL: redis://redis:6379/0
    APPRAISAL_URL: ${APPRAISAL_URL:-http://127.0.0.1:8000}
    APPRAISAL_TIME_ZONE: ${APPRAISAL_TIME_ZONE:-UTC}
    APPRAISAL_PROXY: "*" # the port is published on loopback alone, so only a local proxy can reach it
    APPRAISAL_REQUESTS_A_MINUTE: ${APPRAISAL_REQUESTS_A_MINUTE:-}
    APPRAISAL_OIDC_ISSUER: ${APPRAISAL_OIDC_ISSUER:-}
    APPRAISAL_OIDC_CLIENT_ID: ${APPRAISAL_OIDC_CLIENT_ID:-}
    APPRAISAL_OIDC_CLIENT_SECRET: ${APPRAISAL_OIDC_CLIENT_SECRET:-}
    APPRAISAL_OIDC_NEW_USERS: ${APPRAISAL_OIDC_NEW_USERS:-}
    APPRAISAL_S3_URL: ${APPRAISAL_S3_URL:-}
    APPRAISAL_S3_REGION: ${APPRAISAL_S3_REGION:-}
    APPRAISAL_S3_ACCESS_KEY: ${APPRAISAL_S3_ACCESS_KEY:-}
    APPRAISAL_S3_SECRET_KEY: ${APPRAISAL_S3_SECRET_KEY:-}

services:
  web:
    <<: *appraisal
    command: ["appraisal", "serve"]
    ports:
      - "127.0.0.1:8000:8000"
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/')"]
      interval: 5s
      retries: 24

  worker:
    <<: *appraisal
    command: ["appraisal", "worker"]
    cpu_shares: 128 # pages come first
    stop_grace_period: 5m # to finish the jobs in hand
    depends_on:
      web: # which migrates the database
        condition: service_healthy

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: appraisal
      POSTGRES_DB: appraisal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--port", "5432", "--username", "appraisal"]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing is saved: the database knows every job, and sends a lost one again.
    command: ["redis-server", "--save", "", "--appendonly", "no"]
    healthcheck:
      test: ["CMD", "redis-cli", "-p", "6379", "ping"]
      interval: 2s
      retries: 30

volumes:
  database:
  files:
