{{- if .Values.discovery.enabled }}
{{- $name := include "closeknit.name" (list $ "discovery") }}
{{- range $component := list "discovery" "discover" }}
{{- $own := include "closeknit.name" (list $ $component) }}
{{- $labels := include "closeknit.labels" (list $ $component) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $own }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $own }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- if eq $component "discover" }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $.Values.topologyConfigMap | quote }}], verbs: [get, patch]}
  {{- else }}
  - {apiGroups: [batch], resources: [cronjobs], resourceNames: [{{ $own }}], verbs: [list, watch]}
  # discovery-policy.yaml limits what may be in those that it creates.
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $own }}], verbs: [get, update]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $own }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $own }}}
subjects:
  - {kind: ServiceAccount, name: {{ $own }}, namespace: {{ $.Release.Namespace | quote }}}
---
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Namespace }}:{{ $name }}
  labels: {{- include "closeknit.labels" (list $ "discovery") | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Namespace }}:{{ $name }}
  labels: {{- include "closeknit.labels" (list $ "discovery") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ .Release.Namespace }}:{{ $name }}"}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
