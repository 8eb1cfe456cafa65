apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: {{ .Values.image }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  region: {{ dig "data" "region" "unknown" (lookup "v1" "ConfigMap" .Release.Namespace "site") }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
---
apiVersion: v1
kind: Secret
metadata:
  name: login
stringData:
  password: {{ .Values.password }}
---
apiVersion: example.com/v1
kind: Shelf
metadata:
  name: front
spec:
  size: {{ .Values.size }}
  colour: green
{{- if .Values.legacy }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: legacy
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: archive
  annotations: {helm.sh/resource-policy: keep}
{{- end }}
