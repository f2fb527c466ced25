{{- $redis := or .Values.redis.url .Values.redis.bundled.enabled }}
{{- $workspaces := or .Values.objects.url .Values.objects.bundled.enabled (not $redis) -}}
apiVersion: v1
kind: Pod
metadata:
  {{- include "threadkeep.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    {{- /* Kept until the next test, so that `helm test --logs` can read it. */}}
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "threadkeep.podDefaults" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: test
      image: {{ quote .Values.tests.image }}
      command:
        - sh
        - -c
        - |
          {{- .Files.Get "files/test.sh" | trim | nindent 10 }}
      env:
        - name: URL
          value: http://{{ include "threadkeep.fullname" . }}.{{ .Release.Namespace }}.svc:{{ .Values.service.port }}
        - name: WORKSPACES
          value: {{ not (empty $workspaces) | quote }}
        - name: KEY
          valueFrom:
            secretKeyRef:
              name: {{ include "threadkeep.keysSecret" . }}
              key: test-key
      resources:
        requests: {cpu: 10m, memory: 16Mi}
        limits: {memory: 64Mi}
      securityContext:
        {{- toYaml .Values.securityContext | nindent 8 }}
