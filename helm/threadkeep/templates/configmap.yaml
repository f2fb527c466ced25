apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "threadkeep.metadata" (list . "server") | nindent 2 }}
data:
  {{- include "threadkeep.environment" . | nindent 2 }}
