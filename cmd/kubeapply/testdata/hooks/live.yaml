apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: default
  annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: default}
  labels: {app.kubernetes.io/managed-by: Helm}
  managedFields:
  - {manager: helm, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {".": {}, "f:a": {}}}}
data:
  a: b
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: before
  namespace: default
  annotations: {helm.sh/hook: pre-upgrade}
  managedFields:
  - {manager: helm, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:metadata": {"f:annotations": {".": {}, "f:helm.sh/hook": {}}}}}
