{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "threadkeep.fullname" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- merge (include "threadkeep.labels" (list . "server") | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "threadkeep.selectorLabels" (list . "server") | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      authorization:
        credentials:
          name: {{ include "threadkeep.keysSecret" . }}
          key: metrics-key
{{- end }}
