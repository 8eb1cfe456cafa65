# One of each thing that a schema can say about merging. A real server accepts it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wd, po]}
  versions:
  - name: v1alpha1
    served: false
    storage: true
    schema: {openAPIV3Schema: {type: object}}
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - name: v1
    served: true
    storage: false
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          metadata: {type: object}
          status: {type: object}
          spec:
            type: object
            required: [size]
            properties:
              size: {type: integer, default: 1, x-kubernetes-validations: [{rule: self >= 0}]}
              note: {type: string, nullable: true}
              blob: {type: string, format: byte}
              port: {x-kubernetes-int-or-string: true}
              example.com/tier: {type: string}
              args: {type: array, items: {type: string}}
              tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
              selector: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
              free: {type: object, additionalProperties: true}
              anything: {x-kubernetes-preserve-unknown-fields: true}
              template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
              zones:
                type: object
                additionalProperties: {type: object, properties: {weight: {type: integer}}}
              config:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  inner: {type: object, properties: {known: {type: string}}}
              parts:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name, side]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    side: {type: string, default: left}
