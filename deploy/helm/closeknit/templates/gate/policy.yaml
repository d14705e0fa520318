{{- if and .Values.binder.enabled (eq (include "closeknit.mode" .) "gate") }}
{{- $component := list . "binder" }}
{{- $binder := include "closeknit.name" $component }}
{{- $policy := printf "%s.%s" $binder .Release.Namespace }}
# RBAC cannot limit what a patch changes. Without this, the binder could change the image of any pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $policy }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
  matchConditions:
    - name: is-the-binder
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $binder }}'
  validations:
    - expression: >-
        !has(oldObject.spec.nodeName) && (
          oldObject.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'closeknit.io/placement') ||
          'binder.closeknit.io/pinned' in oldObject.metadata.?annotations.orValue({}))
      reason: Forbidden
      message: the binder changes only pods that it holds
    - expression: >-
        object.spec.containers.map(one, one.image) == oldObject.spec.containers.map(one, one.image) &&
        object.spec.?initContainers.orValue([]).map(one, one.image) ==
          oldObject.spec.?initContainers.orValue([]).map(one, one.image)
      reason: Forbidden
      message: the binder changes no image
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  policyName: {{ $policy }}
  validationActions: [Deny]
{{- end }}
