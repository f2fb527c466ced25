{{/* Names and labels. A template that takes a list wants the root context and a component. */}}

{{- define "threadkeep.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "threadkeep.fullname" -}}
{{- $name := include "threadkeep.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* A StatefulSet whose name is over 52 characters cannot make pods. */}}
{{- define "threadkeep.componentName" -}}
{{ include "threadkeep.fullname" (first .) | trunc 46 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "threadkeep.selectorLabels" -}}
app.kubernetes.io/name: {{ include "threadkeep.name" (first .) | quote }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Those that stay the same when Threadkeep is upgraded. */}}
{{- define "threadkeep.lastingLabels" -}}
{{ merge (include "threadkeep.selectorLabels" . | fromYaml) ((first .).Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{- define "threadkeep.labels" -}}
{{- $root := first . -}}
{{ omit (include "threadkeep.lastingLabels" . | fromYaml) "app.kubernetes.io/version" "app.kubernetes.io/managed-by" "helm.sh/chart" | toYaml }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The server's resources have the release's full name, and the others add their component. */}}
{{- define "threadkeep.metadata" -}}
{{- if eq (last .) "server" -}}
name: {{ include "threadkeep.fullname" (first .) }}
{{- else -}}
name: {{ include "threadkeep.componentName" . }}
{{- end }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "threadkeep.labels" . | nindent 2 }}
{{- end }}

{{- define "threadkeep.serviceAccountName" -}}
{{- $own := .Values.serviceAccount.create | ternary (include "threadkeep.fullname" .) "default" }}
{{- .Values.serviceAccount.name | default $own }}
{{- end }}

{{- define "threadkeep.keysSecret" -}}
{{ .Values.auth.existingSecret | default (include "threadkeep.componentName" (list . "keys")) }}
{{- end }}

{{/* Empty if Redis has no password. */}}
{{- define "threadkeep.redisSecret" -}}
{{- $own := .Values.redis.bundled.enabled | ternary (include "threadkeep.componentName" (list . "redis")) "" }}
{{- .Values.redis.existingSecret | default $own }}
{{- end }}

{{/* Empty if object storage needs no variables. */}}
{{- define "threadkeep.objectsSecret" -}}
{{- $own := .Values.objects.bundled.enabled | ternary (include "threadkeep.componentName" (list . "s3")) "" }}
{{- .Values.objects.existingSecret | default $own }}
{{- end }}
