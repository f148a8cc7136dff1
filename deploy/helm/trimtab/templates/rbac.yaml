{{- with (include "trimtab.workers" . | fromJson).watcher }}
{{- $names := list $ "watcher" }}
{{- $account := printf "%s-watcher" (include "trimtab.name" $) }}
{{- $role := printf "%s:%s" $.Release.Namespace $account }}
{{- $group := get .settings "recommendation-group" | default "trimtab.dev" }}
{{- $configMap := get .settings "burst-configmap" | default "slo-controller-config" | base }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "trimtab.metadata" $names | nindent 2 }}
  annotations: {{ toJson .serviceAccountAnnotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
  labels:
    {{- include "trimtab.labels" $names | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, pods, replicationcontrollers, limitranges, resourcequotas]
    verbs: [get, list, watch]
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [get, list, watch]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get, list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
  {{- /* Not a Role, since the ConfigMap's namespace need not exist. */}}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ quote $configMap }}], verbs: [get, list, watch]}
  - {apiGroups: [{{ quote $group }}], resources: [recommendations], verbs: [get, list, watch]}
  {{- if get .settings "write-recommendations" }}
  - {apiGroups: [{{ quote $group }}], resources: [recommendations], verbs: [create, delete]}
  - {apiGroups: [{{ quote $group }}], resources: [recommendations/status], verbs: [patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $role }}
  labels:
    {{- include "trimtab.labels" $names | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $.Release.Namespace }}}
{{- /* Bound to nobody: these extend the built-in roles, so that teams see and tune their own Recommendations. */}}
{{- range $builtIn, $verbs := dict "view" "[get, list, watch]" "edit" "[create, update, patch, delete]" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "{{ $.Release.Namespace }}:{{ include "trimtab.name" $ }}-{{ $builtIn }}"
  labels:
    {{- include "trimtab.labels" (list $ "") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $builtIn }}: "true"
rules:
  - {apiGroups: [trimtab.dev], resources: [recommendations], verbs: {{ $verbs }}}
{{- end }}
{{- end }}
