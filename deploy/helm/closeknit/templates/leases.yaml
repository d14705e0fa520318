{{- if and .Values.binder.enabled .Values.binder.policy }}
{{- $component := list . "lease" }}
{{- $name := printf "%s:%s" .Release.Namespace (include "closeknit.name" $component) }}
{{- $policy := printf "%s.%s" (include "closeknit.name" $component) .Release.Namespace }}
# How a training job and the binder talk. See docs/time-sharing.md.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podleases.closeknit.io
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  group: closeknit.io
  scope: Namespaced
  names: {kind: PodLease, plural: podleases}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Pod, type: string, jsonPath: ".metadata.ownerReferences[0].name"}
        - {name: Steps, type: integer, jsonPath: .report.steps}
        - {name: Seconds, type: number, jsonPath: .report.seconds}
        - {name: Ended, type: boolean, jsonPath: .ended}
      schema:
        openAPIV3Schema:
          description: The lease of the pod whose uid is its name.
          type: object
          properties:
            report:
              description: Written by the pod. Its whole gang has taken so many steps in so many seconds.
              type: object
              properties:
                steps: {type: integer}
                seconds: {type: number}
            ended:
              description: Written by the binder. The gang is to save and leave.
              type: boolean
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $policy }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [closeknit.io], apiVersions: ["*"], resources: [podleases], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: is-not-the-binder
      expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "closeknit.name" (list . "binder") }}'
    # The garbage collector and administrators may update. Jobs may only create and patch.
    - name: is-a-job
      expression: "!authorizer.requestResource.check('update').allowed()"
  variables:
    - name: pod
      expression: "request.userInfo.?extra[?'authentication.kubernetes.io/pod-uid'].orValue([''])[0]"
  validations:
    - expression: >-
        object.metadata.name == variables.pod &&
        request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')
      reason: Forbidden
      message: a pod may write only its own PodLease, which has its namespace and is named by its uid
    - expression: >-
        object.metadata.?ownerReferences.orValue([]).map(owner, [owner.apiVersion, owner.kind, owner.uid])
        == [['v1', 'Pod', variables.pod]] &&
        !has(object.metadata.finalizers) && !has(object.metadata.annotations) && !has(object.metadata.labels)
      reason: Forbidden
      message: a PodLease has its pod as its one owner, and no finalizers, annotations or labels
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  policyName: {{ $policy }}
  validationActions: [Deny]
{{- if .Values.binder.reporters }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
rules:
  - {apiGroups: [closeknit.io], resources: [podleases], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $name }}}
subjects:
  {{- range .Values.binder.reporters }}
  - {apiGroup: rbac.authorization.k8s.io, kind: {{ hasPrefix "system:serviceaccount:" . | ternary "User" "Group" }}, name: {{ quote . }}}
  {{- end }}
{{- end }}
{{- end }}
