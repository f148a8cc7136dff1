{{/* Settings as arguments. A list or a map repeats its option. Kubernetes would expand an unescaped $(NAME). */}}
{{- define "trimtab.arguments" -}}
{{- range $key, $value := . }}
  {{- $items := list $value }}
  {{- if kindIs "slice" $value }}
    {{- $items = $value }}
  {{- else if kindIs "map" $value }}
    {{- $items = list }}
    {{- range $name, $item := $value }}{{ $items = append $items (printf "%s=%v" $name $item) }}{{ end }}
  {{- end }}
  {{- range $items }}
    {{- if kindIs "bool" . }}
      {{- if . }}
- --{{ $key }}
      {{- end }}
    {{- else if not (kindIs "invalid" .) }}
- {{ printf "--%s=%s" $key (ternary . (toJson .) (kindIs "string" .)) | replace "$" "$$" | quote }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The options that connect a worker to the rest of the release. Takes (list $ role). */}}
{{- define "trimtab.wiring" -}}
{{- $ := first . }}
{{- $role := last . }}
{{- $nats := $.Values.nats }}
nats: {{ include "trimtab.nats.url" $ | quote }}
{{- if eq $nats.credentials.kind "password" }}
nats-user: {{ include "trimtab.nats.user" . | quote }}
{{- end }}
{{- with get (dict "password" "nats-password-file" "token" "nats-token-file" "creds" "nats-creds") $nats.credentials.kind }}
{{ . }}: /etc/trimtab/nats/credential
{{- end }}
{{- if $nats.tls.caSecret }}
nats-ca: /etc/trimtab/nats/ca.crt
{{- end }}
{{- if $nats.tls.clientSecret }}
nats-cert: /etc/trimtab/nats/tls.crt
nats-key: /etc/trimtab/nats/tls.key
{{- end }}
listen: "{{ $.Values.listenHost }}:9090"
{{- if has $role (list "watcher" "agent") }}
cluster: {{ $.Values.cluster | quote }}
{{- end }}
{{- if eq $role "agent" }}
cgroup-mount: /host/cgroup
{{- else if eq $role "web" }}
page-listen: "{{ ternary $.Values.listenHost "127.0.0.1" $.Values.web.expose }}:8080"
{{- else if and (eq $role "estimator") $.Values.estimator.extender.enabled }}
extender-listen: "{{ $.Values.listenHost }}:8888"
{{- else if and (eq $role "burst-policy") $.Values.burstPolicy.config }}
burst-config: /etc/trimtab/burst/cpu-burst-config
{{- end }}
{{- end }}

{{/* A worker's pod template. Takes (list $ role values). */}}
{{- define "trimtab.pod" -}}
{{- $ := first . }}
{{- $role := index . 1 }}
{{- $worker := last . }}
{{- $nats := $.Values.nats }}
{{- $image := $.Values.image }}
{{- $options := merge (include "trimtab.wiring" (list $ $role) | fromYaml) $worker.settings }}
{{- $hasSecrets := or (ne $nats.credentials.kind "none") $nats.tls.caSecret $nats.tls.clientSecret -}}
metadata:
  labels:
    {{- merge (include "trimtab.labels" (list $ $role) | fromYaml) $worker.podLabels | toYaml | nindent 4 }}
  annotations:
    {{- merge $worker.podAnnotations (dict "prometheus.io/scrape" (toString (not $.Values.monitoring.podMonitor)) "prometheus.io/port" "9090") | toYaml | nindent 4 }}
spec:
  {{- if eq $role "watcher" }}
  serviceAccountName: {{ include "trimtab.name" $ }}-watcher
  {{- end }}
  automountServiceAccountToken: {{ eq $role "watcher" }}
  {{- /* A Service named trimtab-x would add TRIMTAB_X_* variables, and those are settings. */}}
  enableServiceLinks: false
  terminationGracePeriodSeconds: 60
  securityContext: {{ toJson $worker.podSecurityContext }}
  {{- range list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- if get $worker . }}
  {{ . }}: {{ get $worker . | toJson }}
  {{- end }}
  {{- end }}
  {{- with $image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- if ne $role "agent" }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "trimtab.selector" (list $ $role) | nindent 10 }}
  {{- end }}
  containers:
    - name: {{ $role }}
      image: "{{ $image.repository }}{{ if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default $.Chart.AppVersion }}{{ end }}"
      imagePullPolicy: {{ $image.pullPolicy }}
      args:
        - run
        - {{ $role }}
        {{- include "trimtab.arguments" $options | trim | nindent 8 }}
      {{- $env := $worker.env }}
      {{- if eq $role "agent" }}
      {{- $env = prepend $env (fromYaml "{name: TRIMTAB_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}") }}
      {{- end }}
      {{- with $env }}
      env: {{ toJson . }}
      {{- end }}
      ports:
        - {name: metrics, containerPort: 9090}
        {{- if and (eq $role "web") $worker.expose }}
        - {name: page, containerPort: 8080}
        {{- else if hasKey $options "extender-listen" }}
        - {name: extender, containerPort: 8888}
        {{- end }}
      {{- /* The port opens once NATS answers, which on a first install waits for a volume. */}}
      startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 300}
      livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
      readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5, timeoutSeconds: 5}
      terminationMessagePolicy: FallbackToLogsOnError
      resources: {{ toJson $worker.resources }}
      securityContext: {{ toJson $worker.securityContext }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $hasSecrets }}
        - {name: nats, mountPath: /etc/trimtab/nats, readOnly: true}
        {{- end }}
        {{- if eq $role "agent" }}
        - {name: cgroup, mountPath: /host/cgroup, readOnly: {{ eq (get $options "dry-run" | toString) "true" }}}
        {{- else if and (eq $role "burst-policy") $worker.config }}
        - {name: burst, mountPath: /etc/trimtab/burst, readOnly: true}
        {{- end }}
        {{- range $worker.volumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if $hasSecrets }}
    - name: nats
      projected:
        defaultMode: 288 # 0440
        sources:
          {{- if ne $nats.credentials.kind "none" }}
          - secret:
              name: {{ include "trimtab.nats.secret" $ | quote }}
              items: [{key: {{ include "trimtab.nats.user" (list $ $role) | quote }}, path: credential}]
          {{- end }}
          {{- with $nats.tls.caSecret }}
          - secret: {name: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
          {{- end }}
          {{- with $nats.tls.clientSecret }}
          - secret: {name: {{ quote . }}, items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]}
          {{- end }}
    {{- end }}
    {{- if eq $role "agent" }}
    - {name: cgroup, hostPath: {path: {{ quote $worker.cgroupHostPath }}, type: Directory}}
    {{- else if and (eq $role "burst-policy") $worker.config }}
    - {name: burst, configMap: {name: {{ include "trimtab.name" $ }}-burst-policy}}
    {{- end }}
    {{- range $worker.volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
