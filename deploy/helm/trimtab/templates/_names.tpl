{{- define "trimtab.name" -}}
{{- ternary .Release.Name (printf "%s-trimtab" .Release.Name) (contains "trimtab" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{/* Takes (list $ component), as do the next two. */}}
{{- define "trimtab.selector" -}}
app.kubernetes.io/name: trimtab
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "trimtab.labels" -}}
{{ include "trimtab.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "trimtab.metadata" -}}
name: {{ include "trimtab.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "trimtab.labels" . | nindent 2 }}
{{- end }}

{{/* A cluster's name as one subject token, as in trimtab_schemas.names.escape: a.b becomes a=2Eb. */}}
{{- define "trimtab.token" -}}
{{- range regexFindAll "(?s)." . -1 -}}
{{- ternary . (regexReplaceAll "(..)" (printf "%X" .) "=${1}") (regexMatch "^[A-Za-z0-9_-]$" .) -}}
{{- end -}}
{{- end }}

{{/* The same in characters that a Secret's key may hold: a.b becomes a.2Eb. */}}
{{- define "trimtab.id" -}}
{{- include "trimtab.token" . | replace "=" "." -}}
{{- end }}

{{/* The workers of this release, by role, each with its values laid over the defaults. */}}
{{- define "trimtab.workers" -}}
{{- $own := dict "watcher" .Values.watcher "agent" .Values.agent }}
{{- if eq .Values.mode "full" }}
{{- $own = merge $own (pick .Values "recommender" "estimator" "web") (dict "burst-policy" .Values.burstPolicy) }}
{{- end }}
{{- $workers := dict }}
{{- range $role, $values := $own }}
{{- if dig "enabled" true $values }}
{{- $_ := set $workers $role (mergeOverwrite (deepCopy $.Values.defaults) (deepCopy $values)) }}
{{- end }}
{{- end }}
{{- toJson $workers }}
{{- end }}
