{{/* What every pod's spec has. */}}
{{- define "threadkeep.podDefaults" -}}
automountServiceAccountToken: false
{{- /* They would add THREADKEEP_ variables, named after the Services. */}}
enableServiceLinks: false
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ $field }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/* The spec of a volume claim, from values with a size and a storageClass. */}}
{{- define "threadkeep.claimSpec" -}}
accessModes: [ReadWriteOnce]
{{- with .storageClass }}
storageClassName: {{ quote . }}
{{- end }}
resources:
  requests:
    storage: {{ .size }}
{{- end }}

{{/* "true" if more than one replica can run, and otherwise empty. */}}
{{- define "threadkeep.severalReplicas" -}}
{{- if or .Values.autoscaling.enabled (gt (int .Values.replicaCount) 1) }}true{{ end }}
{{- end }}

{{/* The server's. Only readiness depends on Redis: a restart would not bring it back. */}}
{{- define "threadkeep.probes" -}}
startup: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 60}
liveness: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
readiness: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 3}
{{- end }}
