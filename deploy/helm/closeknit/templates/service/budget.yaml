{{- if .Values.service.enabled }}
{{- $component := list $ "service" }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "closeknit.name" $component }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "closeknit.selector" $component | nindent 6 }}
{{- end }}
