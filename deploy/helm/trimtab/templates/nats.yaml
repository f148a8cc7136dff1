{{- if not .Values.nats.external.url }}
{{- $names := list . "nats" }}
{{- $name := printf "%s-nats" (include "trimtab.name" .) }}
{{- $bundled := .Values.nats.bundled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "trimtab.metadata" $names | nindent 2 }}
data:
  nats.conf: |
    {{- include "trimtab.nats.config" . | nindent 4 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "trimtab.metadata" $names | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  selector:
    matchLabels:
      {{- include "trimtab.selector" $names | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "trimtab.labels" $names | nindent 8 }}
      annotations:
        checksum/config: {{ include "trimtab.nats.config" . | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {{ toJson .Values.defaults.podSecurityContext }}
      {{- range list "nodeSelector" "tolerations" "priorityClassName" }}
      {{- $key := . }}
      {{- with get $bundled . | default (get $.Values.defaults .) }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: nats
          image: {{ quote $bundled.image }}
          command: [nats-server, --config, /etc/nats/config/nats.conf]
          {{- /* NATS parses a variable's value as configuration, so each password is put in quotes. */}}
          env:
            {{- range include "trimtab.nats.users" . | fromJsonArray }}
            - name: secret.{{ . }}
              valueFrom: {secretKeyRef: {name: {{ include "trimtab.nats.secret" $ | quote }}, key: {{ . }}}}
            - {name: password.{{ . }}, value: "'$(secret.{{ . }})'"}
            {{- end }}
          ports:
            - {name: client, containerPort: 4222}
          {{- /* The monitoring port has no login, so it stays on loopback. */}}
          {{- $check := "exec: {command: [wget, -q, -O, /dev/null, \"http://127.0.0.1:8222/healthz\"]}, timeoutSeconds: 5" }}
          startupProbe: { {{- $check }}, periodSeconds: 2, failureThreshold: 300}
          livenessProbe: { {{- $check }}, periodSeconds: 20, failureThreshold: 6}
          readinessProbe: { {{- $check }}, periodSeconds: 10}
          resources: {{ toJson $bundled.resources }}
          securityContext: {{ toJson .Values.defaults.securityContext }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/nats/config, readOnly: true}
            {{- if .Values.nats.tls.serverSecret }}
            - {name: tls, mountPath: /etc/nats/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        {{- with .Values.nats.tls.serverSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ $bundled.storage }}}}
        {{- with $bundled.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "trimtab.metadata" $names | nindent 2 }}
spec:
  selector:
    {{- include "trimtab.selector" $names | nindent 4 }}
  ports:
    - {name: client, port: 4222, targetPort: client, appProtocol: tcp}
{{- if $bundled.expose.type }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "trimtab.metadata" (list . "members") | nindent 2 }}
  annotations: {{ toJson $bundled.expose.annotations }}
spec:
  type: {{ $bundled.expose.type }}
  {{- if eq $bundled.expose.type "LoadBalancer" }}
  {{- /* Keeps the members' own addresses, for allowFrom. */}}
  externalTrafficPolicy: Local
  {{- end }}
  selector:
    {{- include "trimtab.selector" $names | nindent 4 }}
  ports:
    - {name: client, port: 4222, targetPort: client, appProtocol: tcp}
{{- end }}
{{- end }}
