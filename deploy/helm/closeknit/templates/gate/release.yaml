{{- $gates := and .Values.binder.enabled (eq (include "closeknit.mode" .) "gate") }}
{{- $hooks := list }}
{{- if $gates }}{{ $hooks = list "pre-delete" }}{{ else if .Values.binder.enabled }}{{ $hooks = list "pre-rollback" }}{{ end }}
{{- if and (not $gates) (eq (include "closeknit.runningMode" .) "gate") }}{{ $hooks = append $hooks "pre-upgrade" }}{{ end }}
{{- if $hooks }}
# Before gate mode ends, and while its rights still stand: no new pod is gated, and no old one stays so.
# A rollback runs the hooks of the revision that it returns to, which cannot know what mode runs by then.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "closeknit.name" (list . "release") }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" (list . "binder") | nindent 4 }}
  annotations:
    helm.sh/hook: {{ join "," $hooks }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "closeknit.labels" (list . "release") | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- include "closeknit.releasePod" (list . "--uninstall, --if-allowed") | nindent 6 }}
{{- end }}
