{{/* The Service and the NetworkPolicy of a bundled server. Takes the root context, a component and its port. */}}
{{- define "threadkeep.bundledNetwork" -}}
{{- $root := first . }}
{{- $component := initial . -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "threadkeep.metadata" $component | nindent 2 }}
spec:
  selector:
    {{- include "threadkeep.selectorLabels" $component | nindent 4 }}
  ports:
    - {name: {{ last $component }}, port: {{ last . }}, targetPort: {{ last $component }}}
{{- if $root.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "threadkeep.metadata" $component | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "threadkeep.selectorLabels" $component | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ last . }}}]
      from:
        - podSelector:
            matchLabels:
              {{- include "threadkeep.selectorLabels" (list $root "server") | nindent 14 }}
{{- end }}
{{- end }}
