# Generated from helm/threadkeep by scripts/manifests. Do not edit it.
#
# The evaluation set-up, in the namespace threadkeep. It holds no Secret: docs/deploy.md says how
# to make the three that it names.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: threadkeep-redis
  namespace: "threadkeep"
  labels:
    app.kubernetes.io/component: redis
    app.kubernetes.io/instance: threadkeep
    app.kubernetes.io/name: threadkeep
    app.kubernetes.io/version: "0.1.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: "threadkeep"
      app.kubernetes.io/instance: "threadkeep"
      app.kubernetes.io/component: redis
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 6379}]
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: "threadkeep"
              app.kubernetes.io/instance: "threadkeep"
              app.kubernetes.io/component: server
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: threadkeep-s3
  namespace: "threadkeep"
  labels:
    app.kubernetes.io/component: s3
    app.kubernetes.io/instance: threadkeep
    app.kubernetes.io/name: threadkeep
    app.kubernetes.io/version: "0.1.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: "threadkeep"
      app.kubernetes.io/instance: "threadkeep"
      app.kubernetes.io/component: s3
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8333}]
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: "threadkeep"
              app.kubernetes.io/instance: "threadkeep"
              app.kubernetes.io/component: server
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: threadkeep
  namespace: "threadkeep"
  labels:
    app.kubernetes.io/component: server
    app.kubernetes.io/instance: threadkeep
    app.kubernetes.io/name: threadkeep
    app.kubernetes.io/version: "0.1.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: "threadkeep"
      app.kubernetes.io/instance: "threadkeep"
      app.kubernetes.io/component: server
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7411}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: threadkeep
  namespace: "threadkeep"
  labels:
    app.kubernetes.io/component: server
    app.kubernetes.io/instance: threadkeep
    app.kubernetes.io/name: threadkeep
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: "threadkeep"
      app.kubernetes.io/instance: "threadkeep"
      app.kubernetes.io/component: server
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: threadkeep
  namespace: "threadkeep"
  labels:
    app.kubernetes.io/component: server
    app.kubernetes.io/instance: threadkeep
    app.kubernetes.io/name: threadkeep
    app.kubernetes.io/version: "0.1.0"
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: threadkeep
  namespace: "threadkeep"
  labels:
    app.kubernetes.io/component: server
    app.kubernetes.io/instance: threadkeep
    app.kubernetes.io/name: threadkeep
    app.kubernetes.io/version: "0.1.0"
data:
  AWS_ENDPOINT: http://threadkeep-s3:8333
  THREADKEEP_ALLOWED_HOSTS: threadkeep,threadkeep.threadkeep,threadkeep.threadkeep.svc,threadkeep.threadkeep.svc.cluster.local
  THREADKEEP_EMBEDDINGS: "off"
  THREADKEEP_HISTORY_CACHE: 16MiB
  THREADKEEP_KEYS_FILE: /etc/threadkeep/keys/keys.json
  THREADKEEP_LISTEN: 0.0.0.0:7411
  THREADKEEP_MAX_BUFFERED_BYTES: 256MiB
  THREADKEEP_MAX_FOLLOWERS: "10000"
  THREADKEEP_MAX_IN_FLIGHT: "1024"
  THREADKEEP_MODELS_DIR: /tmp/models
  THREADKEEP_NO_SIGNED_URLS: "true"
  THREADKEEP_OBJECTS_URL: s3://threadkeep
  THREADKEEP_REDIS_PASSWORD_FILE: /etc/threadkeep/redis/password
  THREADKEEP_REDIS_URL: redis://threadkeep-redis:6379
  THREADKEEP_SEARCH_CACHE: 256MiB
  THREADKEEP_SHUTDOWN_DELAY: 5s
---
apiVersion: v1
kind: Service
metadata:
  name: threadkeep-redis
  namespace: "threadkeep"
  labels:
    app.kubernetes.io/component: redis
    app.kubernetes.io/instance: threadkeep
    app.kubernetes.io/name: threadkeep
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: "threadkeep"
    app.kubernetes.io/instance: "threadkeep"
    app.kubernetes.io/component: redis
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: v1
kind: Service
metadata:
  name: threadkeep-s3
  namespace: "threadkeep"
  labels:
    app.kubernetes.io/component: s3
    app.kubernetes.io/instance: threadkeep
    app.kubernetes.io/name: threadkeep
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: "threadkeep"
    app.kubernetes.io/instance: "threadkeep"
    app.kubernetes.io/component: s3
  ports:
    - {name: s3, port: 8333, targetPort: s3}
---
apiVersion: v1
kind: Service
metadata:
  name: threadkeep
  namespace: "threadkeep"
  labels:
    app.kubernetes.io/component: server
    app.kubernetes.io/instance: threadkeep
    app.kubernetes.io/name: threadkeep
    app.kubernetes.io/version: "0.1.0"
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: "threadkeep"
    app.kubernetes.io/instance: "threadkeep"
    app.kubernetes.io/component: server
  ports:
    - {name: http, port: 7411, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: threadkeep
  namespace: "threadkeep"
  labels:
    app.kubernetes.io/component: server
    app.kubernetes.io/instance: threadkeep
    app.kubernetes.io/name: threadkeep
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/component: server
      app.kubernetes.io/instance: threadkeep
      app.kubernetes.io/name: threadkeep
  template:
    metadata:
      labels:
        app.kubernetes.io/component: server
        app.kubernetes.io/instance: threadkeep
        app.kubernetes.io/name: threadkeep
        app.kubernetes.io/version: 0.1.0
      annotations:
        checksum/config: "2c2d14cf29fa8bf7789568b69f55cc351a15b363f549d83d472696ea824887fb"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: threadkeep
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/component: server
              app.kubernetes.io/instance: threadkeep
              app.kubernetes.io/name: threadkeep
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
      containers:
        - name: threadkeep
          image: "threadkeep:0.1.0"
          imagePullPolicy: IfNotPresent
          args: [serve]
          envFrom:
            - secretRef:
                name: threadkeep-s3-auth
            - configMapRef:
                name: threadkeep
          ports:
            - {name: http, containerPort: 7411}
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 3
          startupProbe:
            failureThreshold: 60
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: keys, mountPath: /etc/threadkeep/keys, readOnly: true}
            - {name: redis, mountPath: /etc/threadkeep/redis, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: keys
          secret:
            secretName: threadkeep-api-keys
            items:
              - {key: keys.json, path: keys.json}
        - name: redis
          secret:
            secretName: threadkeep-redis-auth
            items:
              - {key: "password", path: password}
        - name: tmp
          emptyDir: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: threadkeep-redis
  namespace: "threadkeep"
  labels:
    app.kubernetes.io/component: redis
    app.kubernetes.io/instance: threadkeep
    app.kubernetes.io/name: threadkeep
    app.kubernetes.io/version: "0.1.0"
spec:
  serviceName: threadkeep-redis
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: "threadkeep"
      app.kubernetes.io/instance: "threadkeep"
      app.kubernetes.io/component: redis
  template:
    metadata:
      labels:
        app.kubernetes.io/component: redis
        app.kubernetes.io/instance: threadkeep
        app.kubernetes.io/name: threadkeep
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: redis
          image: "redis:8.8-alpine"
          command: [redis-server]
          args: [
            --bind, 0.0.0.0, --port, "6379", --requirepass, $(REDISCLI_AUTH),
            --dir, /data, --appendonly, "yes",
            --maxmemory, "256mb", --maxmemory-policy, noeviction]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef:
                  name: threadkeep-redis-auth
                  key: "password"
          ports:
            - {name: redis, containerPort: 6379}
          # No readiness probe: a slow one would take the only Redis out of its Service.
          startupProbe:
            exec:
              command: [redis-cli, -e, -p, "6379", ping]
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 900
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 2Gi
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: threadkeep-s3
  namespace: "threadkeep"
  labels:
    app.kubernetes.io/component: s3
    app.kubernetes.io/instance: threadkeep
    app.kubernetes.io/name: threadkeep
    app.kubernetes.io/version: "0.1.0"
spec:
  serviceName: threadkeep-s3
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: "threadkeep"
      app.kubernetes.io/instance: "threadkeep"
      app.kubernetes.io/component: s3
  template:
    metadata:
      labels:
        app.kubernetes.io/component: s3
        app.kubernetes.io/instance: threadkeep
        app.kubernetes.io/name: threadkeep
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 45
      containers:
        - name: seaweedfs
          image: "chrislusf/seaweedfs:4.18"
          command: [weed]
          args: [
            -logtostderr=true, server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1,
            -master.peers=none, -master.telemetry=false, -master.volumeSizeLimitMB=128, -volume.max=0,
            -s3, -s3.ip.bind=0.0.0.0, -s3.port=8333, -s3.port.iceberg=0]
          env:
            - name: AWS_ACCESS_KEY_ID
              valueFrom:
                secretKeyRef:
                  name: threadkeep-s3-auth
                  key: AWS_ACCESS_KEY_ID
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom:
                secretKeyRef:
                  name: threadkeep-s3-auth
                  key: AWS_SECRET_ACCESS_KEY
            # The gateway's gRPC port would let anyone add credentials, and cannot be turned off.
            # Told to use TLS with no certificate, it accepts nobody.
            - {name: WEED_GRPC_CA, value: /dev/null}
            - {name: WEED_GRPC_S3_CERT, value: /dev/null}
            - {name: WEED_GRPC_S3_KEY, value: /dev/null}
          ports:
            - {name: s3, containerPort: 8333}
          # It has started once it has the bucket.
          startupProbe:
            exec:
              command:
                - sh
                - -c
                - |
                  bucket() {
                    curl -fsS -o /dev/null --aws-sigv4 aws:amz:us-east-1:s3 \
                      -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
                      -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@" http://127.0.0.1:8333/threadkeep
                  }
                  bucket --head || bucket -X PUT
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 90
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 8Gi
