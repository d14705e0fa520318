{{- if .Values.binder.enabled }}
{{- $component := list . "binder" }}
{{- $name := include "closeknit.name" $component }}
{{- $labels := merge (dict) (include "closeknit.labels" $component | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "closeknit.selector" $component | nindent 4 }}
  ports: [{name: metrics, port: {{ .Values.binder.port }}, targetPort: metrics}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "closeknit.selector" $component | nindent 6 }}
  endpoints: [{port: metrics, interval: 30s}]
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  {{- $own := printf "namespace=%q" .Release.Namespace }}
  {{- .Files.Get "monitoring/alerts.yaml" | replace "namespace=\"closeknit\"" $own | trim | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict) $labels (dict "grafana_dashboard" "1") | toJson }}
data:
  closeknit.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
{{- end }}
