{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "threadkeep.metadata" (list . "server") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "threadkeep.selectorLabels" (list . "server") | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 7411}]
      {{- with $policy.ingressFrom }}
      from:
        - podSelector:
            matchLabels:
              {{- include "threadkeep.selectorLabels" (list $ "test") | nindent 14 }}
        {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with $policy.egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if $.Values.redis.bundled.enabled }}
    - ports: [{port: 6379}]
      to:
        - podSelector:
            matchLabels:
              {{- include "threadkeep.selectorLabels" (list $ "redis") | nindent 14 }}
    {{- end }}
    {{- if $.Values.objects.bundled.enabled }}
    - ports: [{port: 8333}]
      to:
        - podSelector:
            matchLabels:
              {{- include "threadkeep.selectorLabels" (list $ "s3") | nindent 14 }}
    {{- end }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
