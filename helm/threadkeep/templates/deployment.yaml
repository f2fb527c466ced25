{{- include "threadkeep.checks" . }}
{{- $server := list . "server" }}
{{- $selector := include "threadkeep.selectorLabels" $server | fromYaml }}
{{- $redisSecret := include "threadkeep.redisSecret" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "threadkeep.metadata" $server | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  strategy:
    {{- if .Values.persistence.enabled }}
    {{- /* The old pod must let go of the volume first. */}}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "threadkeep.labels" $server | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- /* Not of the keys, which the server reloads. */}}
        checksum/config: {{ include "threadkeep.environment" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "threadkeep.podDefaults" . | nindent 6 }}
      serviceAccountName: {{ include "threadkeep.serviceAccountName" . }}
      {{- /* The delay, 20 seconds for requests in flight, and 5 to exit. */}}
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 25 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        {{- $own := dict "labelSelector" (dict "matchLabels" $selector) }}
        - {{ hasKey . "labelSelector" | ternary . (merge $own .) | toYaml | nindent 10 | trim }}
        {{- end }}
      {{- end }}
      {{- with .Values.extraInitContainers }}
      initContainers:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: threadkeep
          {{- with .Values.image }}
          image: {{ .digest | empty | ternary (print ":" (.tag | default $.Chart.AppVersion)) (print "@" .digest) | print .repository | quote }}
          {{- end }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          envFrom:
            {{- /* First, so that what the chart decides wins. */}}
            {{- with .Values.extraEnvFrom }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
            {{- with include "threadkeep.objectsSecret" . }}
            - secretRef:
                name: {{ . }}
            {{- end }}
            - configMapRef:
                name: {{ include "threadkeep.fullname" . }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http, containerPort: 7411}
          {{- range $kind, $probe := include "threadkeep.probes" . | fromYaml }}
          {{ $kind }}Probe:
            {{- get ($.Values.probes | default dict) $kind | default dict | mergeOverwrite $probe | toYaml | nindent 12 }}
          {{- end }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: keys, mountPath: /etc/threadkeep/keys, readOnly: true}
            {{- if $redisSecret }}
            - {name: redis, mountPath: /etc/threadkeep/redis, readOnly: true}
            {{- end }}
            {{- if .Values.embeddings.existingSecret }}
            - {name: embeddings, mountPath: /etc/threadkeep/embeddings, readOnly: true}
            {{- end }}
            {{- if .Values.persistence.enabled }}
            - {name: data, mountPath: /data}
            {{- end }}
            - {name: tmp, mountPath: /tmp}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
        - name: keys
          secret:
            secretName: {{ include "threadkeep.keysSecret" . }}
            items:
              - {key: keys.json, path: keys.json}
        {{- if $redisSecret }}
        - name: redis
          secret:
            secretName: {{ $redisSecret }}
            items:
              - {key: {{ quote .Values.redis.existingSecretKey }}, path: password}
        {{- end }}
        {{- with .Values.embeddings.existingSecret }}
        - name: embeddings
          secret:
            secretName: {{ . }}
            items:
              - {key: key, path: key}
        {{- end }}
        {{- if .Values.persistence.enabled }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "threadkeep.fullname" .) }}
        {{- end }}
        - name: tmp
          emptyDir: {}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
