{{- if .Values.networkPolicy.enabled }}
{{- $workers := include "trimtab.workers" . | fromJson }}
{{- $bundled := .Values.nats.bundled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "trimtab.metadata" (list . "ports") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "trimtab.selector" (list . "") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - {ports: [{port: 9090}], from: {{ toJson .Values.monitoring.allowFrom }}}
    {{- if not .Values.nats.external.url }}
    - ports: [{port: 4222}]
      {{- if or $bundled.allowFrom (not $bundled.expose.type) }}
      from:
        - podSelector:
            matchLabels:
              {{- include "trimtab.selector" (list . "") | nindent 14 }}
        {{- range $bundled.allowFrom }}
        - {{ toJson . }}
        {{- end }}
      {{- end }}
    {{- end }}
    {{- if dig "web" "expose" false $workers }}
    - {ports: [{port: 8080}], from: {{ toJson .Values.web.allowFrom }}}
    {{- end }}
    {{- if dig "estimator" "extender" "enabled" false $workers }}
    - {ports: [{port: 8888}], from: {{ toJson .Values.estimator.extender.allowFrom }}}
    {{- end }}
{{- end }}
