# A starting point for production, on a managed Redis and a bucket. Copy it, and replace whatever
# says "example". docs/production.md says how to make the two Secrets.

image:
  # Replace this too, with where you pushed your build.
  repository: threadkeep

auth:
  existingSecret: threadkeep-api-keys

redis:
  url: rediss://redis.example.com:6379
  existingSecret: threadkeep-redis-auth
  bundled:
    enabled: false

objects:
  url: s3://example_bucket/threadkeep
  bundled:
    enabled: false

extraEnv:
  - {name: AWS_REGION, value: us-east-1}

serviceAccount:
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::000000000000:role/example

settings:
  public-url: https://memory.example.com
  # A thread is kept whole for this long after its last use.
  archive-for: 90d
  # A write waits for a Redis replica while there is one. With `replicated`, it fails without one.
  durability: auto
  # For each tenant.
  thread-quota: 1000000
  session-quota: 100000
  memory-quota: 1000000
  rate-limit: 1000/s

ingress:
  enabled: true
  className: example
  hosts: [memory.example.com]
  tls:
    - hosts: [memory.example.com]
      secretName: example-tls

serviceMonitor:
  enabled: true
prometheusRule:
  enabled: true

networkPolicy:
  ingressFrom:
    - namespaceSelector:
        matchExpressions:
          - key: kubernetes.io/metadata.name
            operator: In
            values: [example-ingress, example-monitoring, example-agents]
  # Redis, and HTTPS for the bucket and the cloud's identity service.
  egress:
    - ports: [{port: 6379}, {port: 443}]

autoscaling:
  enabled: true
  minReplicas: 3

# A cloud's load balancer is slower to drop a pod than a Service is.
shutdownDelaySeconds: 15

resources:
  requests: {cpu: 500m, memory: 512Mi}

topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
