# Three replicas behind a balancer, on Redis and S3. See docs/deploy.md.
#
#   docker compose up --build --wait

name: threadkeep

x-replica: &replica
  image: threadkeep:local
  pull_policy: never
  environment:
    # Only the balancer is published, and only on loopback.
    THREADKEEP_NO_AUTH: "true"
    THREADKEEP_ALLOWED_HOSTS: balancer
    THREADKEEP_REDIS_URL: redis://redis:6379
    THREADKEEP_OBJECTS_URL: s3://threadkeep
    THREADKEEP_NO_SIGNED_URLS: "true"
    # Longer than the balancer takes to see that a replica is not ready.
    THREADKEEP_SHUTDOWN_DELAY: 5s
    # With `local`, search goes by meaning too. The model is downloaded to the volume `models`.
    THREADKEEP_EMBEDDINGS: ${THREADKEEP_EMBEDDINGS:-off}
    AWS_ENDPOINT: http://s3:8333
    <<: &s3-credentials
      AWS_ACCESS_KEY_ID: threadkeep
      AWS_SECRET_ACCESS_KEY: not-a-secret
  depends_on:
    redis: {condition: service_healthy}
    s3: {condition: service_healthy}
  volumes: ["models:/data"]
  networks: [default, stores]
  # The delay, 20 seconds for requests in flight, and 5 to exit.
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges=true"]
  restart: unless-stopped

services:
  balancer:
    image: haproxy:3.2-alpine
    command: [haproxy, -f, /etc/threadkeep/haproxy.cfg]
    ports: ["127.0.0.1:${THREADKEEP_PORT:-7411}:7411"]
    volumes: ["./deploy/haproxy.cfg:/etc/threadkeep/haproxy.cfg:ro"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:7411/readyz"]
      interval: 5s
      start_period: 30s
    depends_on:
      threadkeep-1: {condition: service_healthy}
      threadkeep-2: {condition: service_healthy}
      threadkeep-3: {condition: service_healthy}
    restart: unless-stopped

  # Three services rather than one scaled to three, so that each can be replaced in turn.
  threadkeep-1:
    <<: *replica
    build: {context: ., dockerfile: deploy/Dockerfile}
  threadkeep-2: *replica
  threadkeep-3: *replica

  redis:
    image: redis:8.8-alpine
    command: [
      redis-server, --bind, 0.0.0.0, --port, "6379", --protected-mode, "no",
      --dir, /data, --appendonly, "yes", --maxmemory, 1gb, --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s
      start_period: 60s
    networks: [stores]
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 gateway asks for credentials, so the rest stays on loopback.
    command: [
      -logtostderr=true, server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1,
      -master.peers=none, -master.telemetry=false, -master.volumeSizeLimitMB=128, -volume.max=0,
      -s3, -s3.ip.bind=0.0.0.0, -s3.port=8333, -s3.port.iceberg=0]
    environment:
      <<: *s3-credentials
      # The gateway's gRPC port would let anyone add credentials, and cannot be turned off.
      # Told to use TLS with no certificate, it accepts nobody.
      WEED_GRPC_CA: /dev/null
      WEED_GRPC_S3_CERT: /dev/null
      WEED_GRPC_S3_KEY: /dev/null
    volumes: ["s3:/data"]
    # It is healthy once it has the bucket.
    healthcheck:
      test:
        - CMD-SHELL
        - |
          bucket() {
            curl -fsS -o /dev/null --aws-sigv4 aws:amz:us-east-1:s3 \
              -u "$$AWS_ACCESS_KEY_ID:$$AWS_SECRET_ACCESS_KEY" \
              -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$$@" http://127.0.0.1:8333/threadkeep
          }
          bucket --head || bucket -X PUT
      interval: 5s
      start_period: 120s
    networks: [stores]
    stop_grace_period: 45s
    restart: unless-stopped

networks:
  stores:
    internal: true

volumes:
  models:
  redis:
  s3:
