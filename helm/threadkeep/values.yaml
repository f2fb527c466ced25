# These values are an evaluation set-up, with one Redis and one S3 server of its own.
# For production, start from values-production.yaml.

# Not used with autoscaling.
replicaCount: 2

# No image is published. Build deploy/Dockerfile, and load or push it.
image:
  repository: threadkeep
  # The default is the chart's appVersion.
  tag: ""
  # Such as sha256:…. It takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""
clusterDomain: cluster.local
# For every resource and pod.
commonLabels: {}

# Any flag of `threadkeep serve`, without its dashes. Each becomes a THREADKEEP_ variable, and a
# change restarts the pods. `allowed-hosts` adds to the names of the Service, Ingress and HTTPRoute.
settings: {}
#  thread-ttl: 24h
#  rate-limit: 100/s
#  allowed-origins: [https://app.example.com]

auth:
  # A Secret with the keys file as `keys.json`, and two of its keys: `test-key` for `helm test`,
  # and `metrics-key` for the ServiceMonitor. The default is a generated one, which adds `api-key`.
  existingSecret: ""

# With neither a URL nor the bundled server, threads are in the embedded store. See `persistence`.
redis:
  # redis://, redis+sentinel:// or redis+cluster://, with rediss for TLS, and with no password.
  url: ""
  # A Secret with the password. For the bundled server, the default is a generated one.
  existingSecret: ""
  existingSecretKey: password
  bundled:
    enabled: true
    image: redis:8.8-alpine
    # Keep it at about half of the memory limit, since rewriting the log forks the process.
    maxmemory: 256mb
    size: 2Gi
    storageClass: ""
    resources:
      requests: {cpu: 100m, memory: 128Mi}
      limits: {memory: 512Mi}

# With neither a URL nor the bundled server, Redis goes without workspaces, and the embedded store
# keeps objects beside it.
objects:
  # s3://, gs:// or az://, or file:///data/FOLDER with `persistence`.
  url: ""
  # A Secret of variables, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. A cloud identity
  # needs none. For the bundled server, the default is a generated one.
  existingSecret: ""
  bundled:
    enabled: true
    image: chrislusf/seaweedfs:4.18
    size: 8Gi
    storageClass: ""
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1Gi}

# Search by meaning as well as by keyword.
embeddings:
  # "off"; local, with which each pod downloads a model of 134 MB and needs 300 MiB more; a model's
  # folder in `extraVolumes`; or an OpenAI-compatible URL.
  source: "off"
  # For a URL: the model's name, and a Secret with its key as `key`.
  model: ""
  existingSecret: ""

# A volume at /data, for the embedded store or a folder of objects. It allows only one replica.
persistence:
  enabled: false
  existingClaim: ""
  size: 8Gi
  storageClass: ""

service:
  type: ClusterIP
  port: 7411
  annotations: {}

ingress:
  enabled: false
  className: ""
  annotations: {}
  # Names such as memory.example.com.
  hosts: []
  # As in an Ingress: each has `hosts` and a `secretName`.
  tls: []

# Needs the Gateway API.
httpRoute:
  enabled: false
  annotations: {}
  parentRefs: []
  hostnames: []

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s

# The alerts. It needs the Prometheus Operator too.
prometheusRule:
  enabled: false
  labels: {}

# The bundled servers take connections only from Threadkeep's pods.
networkPolicy:
  enabled: true
  # The peers that may call Threadkeep, Prometheus among them. With none, all may.
  ingressFrom: []
  # Rules for what Threadkeep may call besides DNS and the bundled servers. With none, anything.
  egress: []

serviceAccount:
  create: true
  name: ""
  # For a cloud identity, such as eks.amazonaws.com/role-arn.
  annotations: {}

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  targetCPUUtilizationPercentage: 70

# Left out if there can only be one replica.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# How long a stopping pod serves on, until load balancers have dropped it. Its grace period is
# 25 seconds longer, for the requests in flight.
shutdownDelaySeconds: 5

# Each changes fields of one of the server's probes, such as `timeoutSeconds`.
probes:
  startup: {}
  liveness: {}
  readiness: {}

# The caches, `max-buffered-bytes`, `max-in-flight` and `max-followers` follow the memory limit,
# unless `settings` has them.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

# The chart adds the pods' labelSelector to a constraint that has none.
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}

extraEnv: []
extraEnvFrom: []
extraContainers: []
extraInitContainers: []
extraVolumes: []
extraVolumeMounts: []

# The next four apply to every pod of the chart.
nodeSelector: {}
tolerations: []
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

tests:
  image: curlimages/curl:8.16.0
