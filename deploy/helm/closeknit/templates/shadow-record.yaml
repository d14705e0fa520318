{{- if .Values.binder.enabled }}
{{- $component := list . "binder" }}
{{- $name := include "closeknit.name" $component }}
# The watcher fills it. It stays in every mode, so that the report outlives an upgrade.
apiVersion: v1
kind: ConfigMap
metadata:
  name: closeknit-shadow
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
{{- if eq (include "closeknit.mode" .) "shadow" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-record
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [closeknit-shadow], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-record
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-record}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
{{- end }}
