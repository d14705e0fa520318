{{- $gates := and .Values.binder.enabled (eq (include "closeknit.mode" .) "gate") }}
{{- if or $gates (eq (include "closeknit.runningMode" .) "gate") }}
{{- $component := list . "release" }}
# Before gate mode ends, and while the binder's rights still stand: no new pod is gated, and no old one stays so.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "closeknit.name" $component }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
  annotations:
    helm.sh/hook: {{ ternary "pre-delete" "pre-upgrade" $gates }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "closeknit.labels" $component | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- include "closeknit.releasePod" (list . "--uninstall") | nindent 6 }}
{{- end }}
