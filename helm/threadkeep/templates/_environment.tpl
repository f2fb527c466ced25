{{/* The name of a setting's variable. */}}
{{- define "threadkeep.variable" -}}
THREADKEEP_{{ . | upper | replace "-" "_" }}
{{- end }}

{{/* A setting's value as text. Helm reads numbers as floats, and would print a million as 1e+06. */}}
{{- define "threadkeep.text" -}}
{{- if kindIs "slice" . }}{{ join "," . }}
{{- else if kindIs "string" . }}{{ . }}
{{- else if not (kindIs "invalid" .) }}{{ toJson . }}
{{- end }}
{{- end }}

{{- define "threadkeep.allowedHosts" -}}
{{- $service := include "threadkeep.fullname" . }}
{{- $qualified := printf "%s.%s" $service .Release.Namespace }}
{{- $hosts := list $service $qualified (print $qualified ".svc") (print $qualified ".svc." .Values.clusterDomain) }}
{{- if .Values.ingress.enabled }}{{ $hosts = concat $hosts .Values.ingress.hosts }}{{ end }}
{{- if .Values.httpRoute.enabled }}{{ $hosts = concat $hosts .Values.httpRoute.hostnames }}{{ end }}
{{- $hosts = include "threadkeep.text" (get .Values.settings "allowed-hosts") | append $hosts }}
{{- $hosts | compact | uniq | join "," }}
{{- end }}

{{/* The settings that bound memory, in proportion to the pod's limit. At 1Gi they are the server's defaults. */}}
{{- define "threadkeep.memoryBounds" -}}
{{- with dig "limits" "memory" "" (.Values.resources | default dict) | include "threadkeep.text" }}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := regexFind "[A-Za-z]*$" . }}
{{- $mebibytes := divf (mulf (trimSuffix $unit .) (get $units $unit)) 1048576 | int }}
{{- if lt $mebibytes 256 }}{{ fail "resources.limits.memory must be at least 256Mi." }}{{ end -}}
search-cache: {{ div $mebibytes 4 }}MiB
history-cache: {{ div $mebibytes 64 }}MiB
max-buffered-bytes: {{ div $mebibytes 4 }}MiB
max-in-flight: {{ $mebibytes }}
max-followers: {{ div (mul $mebibytes 10000) 1024 }}
{{- end }}
{{- end }}

{{/* The server's variables, as YAML. None is secret. */}}
{{- define "threadkeep.environment" -}}
{{- $env := dict "THREADKEEP_LISTEN" "0.0.0.0:7411" }}
{{- range $name, $value := include "threadkeep.memoryBounds" . | fromYaml }}
  {{- $_ := set $env (include "threadkeep.variable" $name) (include "threadkeep.text" $value) }}
{{- end }}
{{- range $name, $value := .Values.settings }}
  {{- with include "threadkeep.text" $value }}
    {{- $_ := set $env (include "threadkeep.variable" $name) . }}
  {{- end }}
{{- end }}
{{- $_ := set $env "THREADKEEP_ALLOWED_HOSTS" (include "threadkeep.allowedHosts" .) }}
{{- $_ = set $env "THREADKEEP_KEYS_FILE" "/etc/threadkeep/keys/keys.json" }}
{{- $_ = set $env "THREADKEEP_SHUTDOWN_DELAY" (printf "%ds" (int .Values.shutdownDelaySeconds)) }}
{{- if .Values.persistence.enabled }}
  {{- $_ = set $env "THREADKEEP_DATA_DIR" "/data" }}
{{- end }}

{{- if .Values.redis.bundled.enabled }}
  {{- $_ = set $env "THREADKEEP_REDIS_URL" (printf "redis://%s:6379" (include "threadkeep.componentName" (list . "redis"))) }}
{{- else if .Values.redis.url }}
  {{- $_ = set $env "THREADKEEP_REDIS_URL" .Values.redis.url }}
{{- end }}
{{- if include "threadkeep.redisSecret" . }}
  {{- $_ = set $env "THREADKEEP_REDIS_PASSWORD_FILE" "/etc/threadkeep/redis/password" }}
{{- end }}

{{- if .Values.objects.bundled.enabled }}
  {{- $_ = set $env "THREADKEEP_OBJECTS_URL" "s3://threadkeep" }}
  {{- $_ = merge $env (dict "THREADKEEP_NO_SIGNED_URLS" "true") }}
  {{- $_ = set $env "AWS_ENDPOINT" (printf "http://%s:8333" (include "threadkeep.componentName" (list . "s3"))) }}
{{- else if .Values.objects.url }}
  {{- $_ = set $env "THREADKEEP_OBJECTS_URL" .Values.objects.url }}
{{- end }}

{{- /* The root is read-only. */}}
{{- $_ = merge $env (dict "THREADKEEP_MODELS_DIR" (.Values.persistence.enabled | ternary "/data/models" "/tmp/models")) }}
{{- with .Values.embeddings }}
  {{- $_ = set $env "THREADKEEP_EMBEDDINGS" .source }}
  {{- with .model }}{{ $_ = set $env "THREADKEEP_EMBEDDINGS_MODEL" . }}{{ end }}
  {{- if .existingSecret }}
    {{- $_ = set $env "THREADKEEP_EMBEDDINGS_KEY_FILE" "/etc/threadkeep/embeddings/key" }}
  {{- end }}
{{- end }}
{{- toYaml $env }}
{{- end }}
