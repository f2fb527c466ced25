{{- if .Values.redis.bundled.enabled }}
{{- $redis := list . "redis" }}
{{- $values := .Values.redis.bundled }}
{{- if not .Values.redis.existingSecret }}
{{- $kept := include "threadkeep.keptSecret" $redis | fromYaml }}
{{- $key := .Values.redis.existingSecretKey }}
{{ include "threadkeep.secretHead" $redis }}
data:
  {{ quote $key }}: {{ get $kept $key | default (include "threadkeep.randomHex" 48 | b64enc) | quote }}
---
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "threadkeep.metadata" $redis | nindent 2 }}
spec:
  serviceName: {{ include "threadkeep.componentName" $redis }}
  replicas: 1
  selector:
    matchLabels:
      {{- include "threadkeep.selectorLabels" $redis | nindent 6 }}
  template:
    metadata:
      {{- /* No versions, so that upgrading Threadkeep does not restart its store. */}}
      labels:
        {{- include "threadkeep.lastingLabels" $redis | nindent 8 }}
    spec:
      {{- include "threadkeep.podDefaults" . | nindent 6 }}
      containers:
        - name: redis
          image: {{ quote $values.image }}
          command: [redis-server]
          args: [
            --bind, 0.0.0.0, --port, "6379", --requirepass, $(REDISCLI_AUTH),
            --dir, /data, --appendonly, "yes",
            --maxmemory, {{ quote $values.maxmemory }}, --maxmemory-policy, noeviction]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef:
                  name: {{ include "threadkeep.redisSecret" . }}
                  key: {{ quote .Values.redis.existingSecretKey }}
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
            {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        {{- include "threadkeep.claimSpec" $values | nindent 8 }}
---
{{ include "threadkeep.bundledNetwork" (append $redis 6379) }}
{{- end }}
