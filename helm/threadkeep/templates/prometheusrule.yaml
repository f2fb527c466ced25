{{- if (.Values.prometheusRule).enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "threadkeep.fullname" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- merge (include "threadkeep.labels" (list . "server") | fromYaml) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec:
  {{- /* The scrape job has the Service's name. */}}
  {{- $job := printf "job=%q" (include "threadkeep.fullname" .) }}
  {{- .Files.Get "files/alerts.yaml" | replace "job=~\".*threadkeep.*\"" $job | fromYaml | toYaml | nindent 2 }}
{{- end }}
