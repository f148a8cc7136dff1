{{- /* Combinations of values that would install something broken or open. */}}
{{- $nats := .Values.nats }}
{{- if eq .Values.mode "member" }}
  {{- if not $nats.external.url }}{{ fail "mode member needs nats.external.url, the address of the central NATS" }}{{ end }}
  {{- if eq .Values.cluster "default" }}{{ fail "mode member needs a name in cluster, as listed in the central release's members" }}{{ end }}
{{- end }}
{{- if $nats.external.url }}
  {{- if contains "@" $nats.external.url }}{{ fail "nats.external.url must hold no credentials; put them in nats.credentials.existingSecret" }}{{ end }}
  {{- if not (or $nats.credentials.existingSecret (eq $nats.credentials.kind "none")) }}{{ fail "an external NATS needs nats.credentials.existingSecret" }}{{ end }}
  {{- if not (or (regexMatch "^(tls|wss)://" $nats.external.url) $nats.tls.caSecret $nats.tls.clientSecret $nats.tls.allowPlaintext) }}
    {{- fail "nats.external.url is not a tls:// address; use one, or set nats.tls.allowPlaintext" }}
  {{- end }}
  {{- if .Values.members }}{{ fail "members configures the bundled NATS; on an external one, add the members' accounts yourself" }}{{ end }}
{{- else }}
  {{- if or (ne $nats.credentials.kind "password") $nats.credentials.users $nats.tls.clientSecret }}
    {{- fail "nats.credentials.kind, nats.credentials.users and nats.tls.clientSecret need nats.external.url" }}
  {{- end }}
  {{- if and $nats.tls.caSecret (not $nats.tls.serverSecret) }}{{ fail "nats.tls.caSecret needs nats.tls.serverSecret or nats.external.url" }}{{ end }}
  {{- if and $nats.bundled.expose.type (not (or $nats.tls.serverSecret $nats.tls.allowPlaintext)) }}
    {{- fail "nats.bundled.expose needs nats.tls.serverSecret, or nats.tls.allowPlaintext" }}
  {{- end }}
{{- end }}
{{- if and .Values.web.ingress.host (not .Values.web.expose) }}{{ fail "web.ingress needs web.expose; the page has no login" }}{{ end }}
{{- if and .Values.estimator.extender.enabled .Values.networkPolicy.enabled (not .Values.estimator.extender.allowFrom) }}
  {{- fail "estimator.extender needs allowFrom, such as an ipBlock with the control plane's addresses" }}
{{- end }}
{{- range $role, $worker := include "trimtab.workers" . | fromJson }}
  {{- if regexMatch "(?i)://[^/\"]*@|authorization" (toJson $worker.settings) }}
    {{- fail (printf "the settings of %s hold a credential, which would show in its arguments; pass it through env or a file" $role) }}
  {{- end }}
{{- end }}
