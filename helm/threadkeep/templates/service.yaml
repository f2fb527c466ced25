apiVersion: v1
kind: Service
metadata:
  {{- include "threadkeep.metadata" (list . "server") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "threadkeep.selectorLabels" (list . "server") | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
