{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "threadkeep.serviceAccountName" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "threadkeep.labels" (list . "server") | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
