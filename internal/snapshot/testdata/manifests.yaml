# The plan that v1.json was saved for.
{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, spec: {tags: [a, c]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: absent}}
---
{apiVersion: v1, kind: Pod, metadata: {name: lost}, spec: {serviceAccountName: absent, containers: [{name: c, image: i}]}}
