{{- if and .Values.binder.enabled (eq (include "closeknit.mode" .) "gate") }}
{{- $component := list . "webhook" }}
# The binder enters its webhooks here, with the certificates that it makes.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: closeknit-gates
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "closeknit.name" $component }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  selector: {{- include "closeknit.selector" (list . "binder") | nindent 4 }}
  ports: [{name: webhook, port: 443, targetPort: webhook}]
{{- end }}
