{{- range list "Deployment" "StatefulSet" "DaemonSet" "ReplicaSet" }}
---
apiVersion: apps/v1
kind: {{ . }}
metadata: {name: shop}
spec:
  {{- if ne . "DaemonSet" }}
  replicas: 2
  {{- end }}
  selector: {matchLabels: {app: {{ . }} }}
  template:
    metadata: {labels: {app: {{ . }} }}
    spec: {containers: [{name: shop, image: "{{ $.Values.image }}"}]}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: seed}
spec: {completions: 2, template: {spec: {restartPolicy: Never, containers: [{name: seed, image: seed}]}}}
---
apiVersion: v1
kind: Pod
metadata: {name: cache}
spec: {containers: [{name: cache, image: cache}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec: {type: LoadBalancer, ports: [{port: 80}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop}
spec: {minAvailable: 1, selector: {matchLabels: {app: Deployment}}}
