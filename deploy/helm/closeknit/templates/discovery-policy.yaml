{{- if .Values.discovery.enabled }}
{{- $component := list . "discovery" }}
{{- $controller := include "closeknit.name" $component }}
{{- $policy := printf "%s.%s" $controller .Release.Namespace }}
# RBAC cannot limit what is in a Job. Without this, the controller could run any program with privileges,
# under any ServiceAccount and with any Secret of the namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $policy }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [batch], apiVersions: ["*"], resources: [jobs], operations: [CREATE]}
  matchConditions:
    - name: is-the-controller
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $controller }}'
  variables:
    - {name: pod, expression: dyn(object.spec.template.spec)}
  validations:
    - expression: variables.pod.?serviceAccountName.orValue('') == '{{ include "closeknit.name" (list . "discover") }}'
      reason: Forbidden
      message: a discovery Job runs under discovery's own ServiceAccount
    - expression: >-
        !has(variables.pod.initContainers) && variables.pod.containers.all(container,
          container.image == {{ include "closeknit.image" . | toJson }} &&
          container.?args.orValue([]) == {{ include "closeknit.discoverArgs" . }} &&
          container.terminationMessagePath == '/dev/termination-log' &&
          container.?volumeMounts.orValue([]).all(mount, mount.mountPath == '/etc/closeknit') &&
          container.all(field, field in ['name', 'image', 'imagePullPolicy', 'args', 'resources', 'securityContext',
            'volumeMounts', 'terminationMessagePath', 'terminationMessagePolicy']))
      reason: Forbidden
      message: a discovery Job runs the chart's image with the chart's arguments, and nothing else
    - expression: >-
        variables.pod.?volumes.orValue([]).all(volume, has(volume.downwardAPI)) &&
        !has(variables.pod.hostPID) && !has(variables.pod.hostIPC) && !has(variables.pod.hostNetwork) &&
        object.spec.template.metadata.labels['app.kubernetes.io/component'] == 'discover'
      reason: Forbidden
      message: a discovery Job keeps its labels, and has no Secret and none of its node's files or namespaces
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  policyName: {{ $policy }}
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
{{- end }}
