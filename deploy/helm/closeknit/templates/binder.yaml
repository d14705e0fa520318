{{- if .Values.binder.enabled }}
{{- $binder := .Values.binder }}
{{- $component := list . "binder" }}
{{- $mode := include "closeknit.mode" . }}
{{- $writes := has $mode (list "bind" "gate") }}
{{- range $binder.extraArgs }}
{{- if regexMatch "^--(mode|shadow|dry-run|policy)(=|$)" (toString .) }}
{{- fail (printf "binder.extraArgs has %s. Set mode or binder.policy, which the binder's rights follow" .) }}
{{- end }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "closeknit.name" $component }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "closeknit.labels" $component | nindent 4 }}
spec:
  replicas: {{ ternary $binder.replicas 1 $writes }}
  selector:
    matchLabels: {{- include "closeknit.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "closeknit.labels" $component | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ $binder.port | quote }}
    spec:
      serviceAccountName: {{ include "closeknit.name" $component }}
      securityContext: {{- include "closeknit.podSecurity" . | nindent 8 }}
      priorityClassName: {{ $binder.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson $binder.nodeSelector }}
      tolerations: {{ toJson $binder.tolerations }}
      enableServiceLinks: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "closeknit.selector" $component | nindent 14 }}
      containers:
        - name: binder
          image: {{ include "closeknit.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - bind
            - --namespace={{ .Release.Namespace }}
            - --host=$(POD_IP)
            - --port={{ $binder.port }}
            {{- if eq $mode "gate" }}
            - --mode=gate
            - --steer={{ .Values.steer }}
            - --no-watchdog
            {{- else if not $writes }}
            - --{{ $mode }}
            {{- end }}
            {{- if $binder.map }}
            - --map
            {{- end }}
            {{- if eq $mode "shadow" }}
            - --record=configmap
            {{- else }}
            {{- range $binder.schedulerNames }}
            - {{ printf "--scheduler-name=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- with $binder.levels }}
            - {{ printf "--levels=%s" (join "," .) | quote }}
            {{- end }}
            {{- if $binder.allowEvictions }}
            - --allow-evictions
            - --evictions-per-hour={{ int $binder.evictionsPerHour }}
            {{- end }}
            {{- with and $writes $binder.policy }}
            - {{ printf "--policy=%s" . | quote }}
            - {{ printf "--round=%v" $binder.round | quote }}
            {{- end }}
            {{- range $binder.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            {{- if eq $mode "gate" }}
            - {name: CLOSEKNIT_WEBHOOK_SERVICE, value: {{ include "closeknit.name" (list . "webhook") }}}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ $binder.port }}}
            {{- if eq $mode "gate" }}
            - {name: webhook, containerPort: 10250}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
          resources: {{ toJson $binder.resources }}
          securityContext: {{- include "closeknit.containerSecurity" . | nindent 12 }}
      {{- if eq $mode "gate" }}
          volumeMounts: [{name: scratch, mountPath: /tmp}]
      volumes: [{name: scratch, emptyDir: {medium: Memory, sizeLimit: 16Mi}}]
      {{- end }}
{{- end }}
