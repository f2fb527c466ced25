{{/*
The data of a component's Secret in the cluster, as YAML, so that an upgrade keeps it.
It is empty at a first install, and under `helm template`.
*/}}
{{- define "threadkeep.keptSecret" -}}
{{- $secret := lookup "v1" "Secret" (first .).Release.Namespace (include "threadkeep.componentName" .) }}
{{- $secret.data | default dict | toYaml }}
{{- end }}

{{/* The head of a component's Secret. Like the volumes that it opens, it outlives an uninstall. */}}
{{- define "threadkeep.secretHead" -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "threadkeep.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}

{{/* As many random hex digits as the argument says, up to 64. */}}
{{- define "threadkeep.randomHex" -}}
{{ randBytes 32 | sha256sum | trunc . }}
{{- end }}
