{{- if .Values.discovery.enabled }}
{{- $values := .Values.discovery }}
{{- $controller := list $ "discovery" }}
{{- $job := list $ "discover" }}
{{- $name := include "closeknit.name" $controller }}
{{- $selector := $values.nodeSelector | default (dict "feature.node.kubernetes.io/pci-15b3.present" "true") }}
{{- $terms := list }}
{{- range $key, $value := $selector }}{{ $terms = append $terms (printf "%s=%v" $key $value) }}{{ end }}
# Made here and left empty, so that the Job needs no right to create ConfigMaps. An upgrade keeps its data.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.topologyConfigMap | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "closeknit.labels" $controller | nindent 4 }}
    closeknit.io/fabric: "true"
---
# It never runs by itself. It holds the Job for the controller, and for `kubectl create job --from`.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $job | nindent 4 }}
spec:
  schedule: "@yearly"
  suspend: true
  jobTemplate:
    metadata:
      labels:
        {{- include "closeknit.labels" $job | nindent 8 }}
        closeknit.io/discovery: {{ $name }}
    spec:
      backoffLimit: 0  # the controller tries again, on another node
      activeDeadlineSeconds: {{ int $values.deadlineSeconds }}
      template:
        metadata:
          labels: {{- include "closeknit.labels" $job | nindent 12 }}
          annotations:
            closeknit.io/latencies: {{ dict "latencies" $values.latencies | toJson | quote }}
        spec:
          restartPolicy: Never
          serviceAccountName: {{ include "closeknit.name" $job }}
          imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
          nodeSelector:
            {{- range $key, $value := $selector }}
            {{ $key | quote }}: {{ $value | quote }}
            {{- end }}
          tolerations: {{ toJson $values.tolerations }}
          {{- $nonRoot := and $values.rdmaResource $values.nonRoot }}
          {{- if and $values.nonRoot (not $nonRoot) }}{{ fail "discovery.nonRoot needs discovery.rdmaResource" }}{{ end }}
          securityContext:
            {{- if $nonRoot }}
            {{- include "closeknit.podSecurity" . | nindent 12 }}
            {{- else }}
            runAsUser: 0  # /dev/infiniband/umad* is root's alone
            seccompProfile: {type: RuntimeDefault}
            {{- end }}
          containers:
            - name: discover
              image: {{ include "closeknit.image" . | quote }}
              imagePullPolicy: {{ .Values.image.pullPolicy }}
              args: {{ include "closeknit.discoverArgs" . }}
              terminationMessagePolicy: FallbackToLogsOnError
              resources:
                requests: {cpu: 100m, memory: 256Mi}
                {{- with $values.rdmaResource }}
                limits:
                  {{ . | quote }}: 1
                {{- end }}
              securityContext:
                {{- if $values.rdmaResource }}
                {{- include "closeknit.containerSecurity" . | nindent 16 }}
                {{- else }}
                privileged: true  # with no device plugin, nothing less lets a container open the devices
                readOnlyRootFilesystem: true
                {{- end }}
              volumeMounts:
                - {name: latencies, mountPath: /etc/closeknit, readOnly: true}
          volumes:
            - name: latencies
              downwardAPI:
                items:
                  - path: latencies.json
                    fieldRef: {fieldPath: "metadata.annotations['closeknit.io/latencies']"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $controller | nindent 4 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- include "closeknit.selector" $controller | nindent 6 }}
  template:
    metadata:
      labels: {{- include "closeknit.labels" $controller | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      securityContext: {{- include "closeknit.podSecurity" . | nindent 8 }}
      containers:
        - name: controller
          image: {{ include "closeknit.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - discovery-controller
            - --namespace={{ .Release.Namespace }}
            - --cronjob={{ $name }}
            - {{ printf "--node-selector=%s" (join "," $terms) | quote }}
            - --debounce={{ $values.debounce }}
            - --refresh={{ $values.refresh }}
            - --retry={{ $values.retry }}
            - --host=0.0.0.0
            - --port=8081
          ports:
            - {name: metrics, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 20
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
          resources: {{ toJson $values.resources }}
          securityContext: {{- include "closeknit.containerSecurity" . | nindent 12 }}
{{- end }}
