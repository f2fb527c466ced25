{{- if .Values.objects.bundled.enabled }}
{{- $s3 := list . "s3" }}
{{- $values := .Values.objects.bundled }}
{{- $variables := list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
{{- if not .Values.objects.existingSecret }}
{{- $kept := include "threadkeep.keptSecret" $s3 | fromYaml }}
{{ include "threadkeep.secretHead" $s3 }}
data:
  {{- range $variables }}
  {{ . }}: {{ get $kept . | default (include "threadkeep.randomHex" 40 | b64enc) | quote }}
  {{- end }}
---
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "threadkeep.metadata" $s3 | nindent 2 }}
spec:
  serviceName: {{ include "threadkeep.componentName" $s3 }}
  replicas: 1
  selector:
    matchLabels:
      {{- include "threadkeep.selectorLabels" $s3 | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "threadkeep.lastingLabels" $s3 | nindent 8 }}
    spec:
      {{- include "threadkeep.podDefaults" . | nindent 6 }}
      terminationGracePeriodSeconds: 45
      containers:
        - name: seaweedfs
          image: {{ quote $values.image }}
          command: [weed]
          {{- /* Only the S3 gateway asks for credentials, so the rest stays on loopback. */}}
          args: [
            -logtostderr=true, server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1,
            -master.peers=none, -master.telemetry=false, -master.volumeSizeLimitMB=128, -volume.max=0,
            -s3, -s3.ip.bind=0.0.0.0, -s3.port=8333, -s3.port.iceberg=0]
          {{- /* One by one, since SeaweedFS lets anyone in if they are missing. */}}
          env:
            {{- range $variables }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef:
                  name: {{ include "threadkeep.objectsSecret" $ }}
                  key: {{ . }}
            {{- end }}
            # The gateway's gRPC port would let anyone add credentials, and cannot be turned off.
            # Told to use TLS with no certificate, it accepts nobody.
            - {name: WEED_GRPC_CA, value: /dev/null}
            - {name: WEED_GRPC_S3_CERT, value: /dev/null}
            - {name: WEED_GRPC_S3_KEY, value: /dev/null}
          ports:
            - {name: s3, containerPort: 8333}
          # It has started once it has the bucket.
          startupProbe:
            exec:
              command:
                - sh
                - -c
                - |
                  bucket() {
                    curl -fsS -o /dev/null --aws-sigv4 aws:amz:us-east-1:s3 \
                      -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
                      -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@" http://127.0.0.1:8333/threadkeep
                  }
                  bucket --head || bucket -X PUT
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 90
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        {{- include "threadkeep.claimSpec" $values | nindent 8 }}
---
{{ include "threadkeep.bundledNetwork" (append $s3 8333) }}
{{- end }}
