{{- if .Values.binder.enabled }}
{{- $component := list . "binder" }}
{{- $name := include "closeknit.name" $component }}
{{- $mode := include "closeknit.mode" . }}
{{- $writes := has $mode (list "bind" "gate") }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Namespace }}:{{ $name }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
rules:
  {{- range $group, $resources := .Files.Get "watched.yaml" | fromYaml }}
  - {apiGroups: [{{ quote $group }}], resources: {{ toJson $resources }}, verbs: [list, watch]}
  {{- end }}
  {{- if $writes }}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  # To finish the work of a leader in another namespace.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [closeknit-journal], verbs: [get]}
  # To know whether every binding needs a dry run. Without this right, every one gets it.
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - validatingwebhookconfigurations
      - mutatingwebhookconfigurations
      - validatingadmissionpolicies
      - mutatingadmissionpolicies
    verbs: [list]
  # Even without allowEvictions: a gang that is not whole is released through the Eviction API.
  - {apiGroups: [""], resources: [pods/binding, pods/eviction, events], verbs: [create]}
  # Through pods/status it also takes a Job's tracking finalizer off a pod that it evicts.
  - {apiGroups: [""], resources: [pods/status, persistentvolumeclaims], verbs: [patch]}
  # To give a pre-made volume to a claim that waits for its first consumer.
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, patch, update]}
  # Kubernetes 1.36 and later ask for resourceclaims/binding.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]
    verbs: [patch, update]
  - apiGroups: [scheduling.x-k8s.io, scheduling.volcano.sh, scheduling.run.ai, scheduling.k8s.io]
    resources: [podgroups/status]
    verbs: [patch]
  # In some of Volcano's releases, the status is no subresource.
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [patch]}
  {{- if eq $mode "gate" }}
  # To pin a pod and lift its gate. gate/policy.yaml limits it.
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [closeknit-gates]
    verbs: [get, update, delete]
  {{- end }}
  {{- if .Values.binder.policy }}
  - {apiGroups: [closeknit.io], resources: [podleases], verbs: [list, create, patch]}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Namespace }}:{{ $name }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ .Release.Namespace }}:{{ $name }}"}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  {{- if $writes }}
  # RBAC cannot limit a create to a name.
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [closeknit-journal], verbs: [get, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [closeknit-binder], verbs: [get, update]}
  # The claims that keep a device taken for kube-scheduler after a race.
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- if $writes }}
---
# Binders of all namespaces record here which scheduler names they lead, and that they tend the gates.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Namespace }}:{{ $name }}
  namespace: kube-system
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [closeknit-schedulers{{ if eq $mode "gate" }}, closeknit-gates{{ end }}]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Namespace }}:{{ $name }}
  namespace: kube-system
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "{{ .Release.Namespace }}:{{ $name }}"}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
{{- end }}
