{{- if not (or .Values.nats.external.url .Values.nats.credentials.existingSecret) }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "trimtab.nats.secret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "trimtab.metadata" (list . "nats") | nindent 2 }}
data:
  {{- range include "trimtab.nats.users" . | fromJsonArray }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
