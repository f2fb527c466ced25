{{- if not .Values.auth.existingSecret }}
{{- $data := include "threadkeep.keptSecret" (list . "keys") | fromYaml }}
{{- if not (hasKey $data "keys.json") }}
  {{- /* The keys of the test and of Prometheus have tenants of their own, and so see no conversation. */}}
  {{- $entries := list
    (dict "name" "api-key" "tenant" "default" "user" nil "role" "admin")
    (dict "name" "test-key" "tenant" "helm-test" "user" nil "role" "read_write")
    (dict "name" "metrics-key" "tenant" "metrics" "user" nil "role" "read_only")
  }}
  {{- range $entry := $entries }}
    {{- $_ := set $entry "id" (include "threadkeep.randomHex" 12) }}
    {{- $key := printf "tk_%s_%s" $entry.id (include "threadkeep.randomHex" 64) }}
    {{- $_ = set $entry "sha256" (sha256sum $key) }}
    {{- $_ = set $data $entry.name (b64enc $key) }}
  {{- end }}
  {{- $_ := set $data "keys.json" (dict "version" 1 "keys" $entries | toPrettyJson | b64enc) }}
{{- end }}
{{ include "threadkeep.secretHead" (list . "keys") }}
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
