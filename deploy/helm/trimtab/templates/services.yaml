{{- $workers := include "trimtab.workers" . | fromJson }}
{{- if dig "estimator" "extender" "enabled" false $workers }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "trimtab.metadata" (list . "extender") | nindent 2 }}
spec:
  {{- /* Each replica remembers the pods that it has just ranked, so a scheduler should stay with one. */}}
  sessionAffinity: ClientIP
  {{- with .Values.estimator.extender.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector:
    {{- include "trimtab.selector" (list . "estimator") | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: extender}
{{- end }}
{{- if dig "web" "expose" false $workers }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "trimtab.metadata" (list . "web") | nindent 2 }}
spec:
  selector:
    {{- include "trimtab.selector" (list . "web") | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: page}
{{- $ingress := .Values.web.ingress }}
{{- if $ingress.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "trimtab.metadata" (list . "web") | nindent 2 }}
  annotations: {{ toJson $ingress.annotations }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecretName }}
  tls: [{hosts: [{{ quote $ingress.host }}], secretName: {{ quote . }}}]
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: {{ include "trimtab.name" . }}-web, port: {name: http}}}}
{{- end }}
{{- end }}
