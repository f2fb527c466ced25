{{- if and .Values.podDisruptionBudget.enabled (include "threadkeep.severalReplicas" .) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "threadkeep.metadata" (list . "server") | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  {{- /* While Redis is down no pod is ready, and that must not hold up the draining of a node. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "threadkeep.selectorLabels" (list . "server") | nindent 6 }}
{{- end }}
