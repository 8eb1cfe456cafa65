resources:
- widgets.yaml
