{{- range $role, $worker := include "trimtab.workers" . | fromJson }}
{{- $names := list $ $role }}
---
apiVersion: apps/v1
kind: {{ ternary "DaemonSet" "Deployment" (eq $role "agent") }}
metadata:
  {{- include "trimtab.metadata" $names | nindent 2 }}
spec:
  {{- if eq $role "agent" }}
  updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}
  {{- else }}
  replicas: {{ $worker.replicas }}
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  {{- end }}
  selector:
    matchLabels:
      {{- include "trimtab.selector" $names | nindent 6 }}
  template:
    {{- include "trimtab.pod" (append $names $worker) | nindent 4 }}
{{- if ne $role "agent" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "trimtab.metadata" $names | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- /* Otherwise a worker that waits for NATS would block its node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "trimtab.selector" $names | nindent 6 }}
{{- end }}
{{- if and (eq $role "burst-policy") $worker.config }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "trimtab.metadata" $names | nindent 2 }}
data:
  cpu-burst-config: {{ toJson $worker.config | quote }}
{{- end }}
{{- end }}
