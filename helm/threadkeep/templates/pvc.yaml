{{- if and .Values.persistence.enabled (not .Values.persistence.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "threadkeep.metadata" (list . "server") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  {{- include "threadkeep.claimSpec" .Values.persistence | nindent 2 }}
{{- end }}
