{{- define "trimtab.nats.url" -}}
{{- $scheme := ternary "tls" "nats" (not (empty .Values.nats.tls.serverSecret)) }}
{{- .Values.nats.external.url | default (printf "%s://%s-nats.%s.svc:4222" $scheme (include "trimtab.name" .) .Release.Namespace) -}}
{{- end }}

{{- define "trimtab.nats.secret" -}}
{{- .Values.nats.credentials.existingSecret | default (printf "%s-nats" (include "trimtab.name" .)) -}}
{{- end }}

{{/* A worker's user name, which is also its key in the Secret. Takes (list $ role). */}}
{{- define "trimtab.nats.user" -}}
{{- $values := (first .).Values }}
{{- $role := last . }}
{{- $usual := ternary (printf "%s-%s" $role (include "trimtab.id" $values.cluster)) $role (has $role (list "watcher" "agent")) }}
{{- get $values.nats.credentials.users $role | default $usual -}}
{{- end }}

{{/* Every user of the bundled NATS, as a JSON list. */}}
{{- define "trimtab.nats.users" -}}
{{- $users := list "admin" "recommender" "estimator" "burst-policy" "web" }}
{{- range prepend .Values.members .Values.cluster | uniq }}
{{- $users = concat $users (list (printf "watcher-%s" (include "trimtab.id" .)) (printf "agent-%s" (include "trimtab.id" .))) }}
{{- end }}
{{- toJson $users }}
{{- end }}

{{- define "trimtab.nats.config" -}}
listen: "0.0.0.0:4222"
http: "127.0.0.1:8222"
jetstream: {store_dir: "/data", max_file_store: {{ .Values.nats.bundled.storage }}}
{{- if .Values.nats.tls.serverSecret }}
tls: {cert_file: "/etc/nats/tls/tls.crt", key_file: "/etc/nats/tls/tls.key", timeout: 10}
{{- end }}
authorization: {timeout: 10}
accounts: {
{{ .Files.Get "nats/pipeline.conf" }}
{{- range prepend .Values.members .Values.cluster | uniq }}
{{ $.Files.Get "nats/cluster.conf" | replace "@TOKEN@" (include "trimtab.token" .) | replace "@ID@" (include "trimtab.id" .) }}
{{- end -}}
}
{{- end }}
