{{- $metadata := include "trimtab.metadata" (list . "monitoring") | fromYaml }}
{{- $_ := mergeOverwrite $metadata.labels .Values.monitoring.labels }}
{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{ toJson $metadata }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "trimtab.selector" (list . "") | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
{{- $rules := .Files.Get "monitoring/alerts.yaml" | fromYaml }}
{{- $workers := include "trimtab.workers" . | fromJson }}
{{- $groups := list }}
{{- range $rules.groups }}
{{- if or (ne .name "trimtab-central") $workers.recommender }}
{{- if or (ne .name "trimtab-watcher") $workers.watcher }}{{ $groups = append $groups . }}{{ end }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
{{- $_ := merge $metadata.labels (dict "grafana_dashboard" "1") }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $metadata }}
data:
  trimtab.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
