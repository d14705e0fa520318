{{- if and .Values.binder.enabled (eq (include "closeknit.mode" .) "gate") }}
{{- $component := list . "watchdog" }}
# Lifts all gates while no binder is at work.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "closeknit.name" $component }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  replicas: 1
  # So that an image that crashes does not replace a watchdog that works.
  minReadySeconds: 30
  selector:
    matchLabels: {{- include "closeknit.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "closeknit.labels" $component | nindent 8 }}
    spec: {{- include "closeknit.releasePod" (list . "--watch") | nindent 6 }}
{{- end }}
