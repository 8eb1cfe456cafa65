# A custom resource with every topology, at two versions. At v2, what v1 splits is atomic.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              <<: &common
                size: {type: integer}
                ratio: {type: number}
                port: {x-kubernetes-int-or-string: true}
                args: {type: array, items: {type: string}}
                tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                numbers: {type: array, x-kubernetes-list-type: set, items: {type: integer}}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                selector: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
                routes:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port, host, protocol]
                  items:
                    type: object
                    properties:
                      host: {type: string}
                      port: {type: integer}
                      protocol: {type: string, default: TCP}
                      weight: {type: integer}
                groups:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      lead: {type: string, nullable: true}
                      members: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              parts:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: &part
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    color: {type: string}
                    notes: {type: object, additionalProperties: {type: string}}
                    holes: {type: array, x-kubernetes-list-type: set, items: {type: integer}}
              limits:
                type: object
                properties: &limits
                  low: {type: integer}
                  high: {type: integer}
                  inner: {type: object, properties: {"on": {type: boolean}, text: {type: string}}}
          status: &status
            type: object
            properties:
              size: {type: integer}
              conditions:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type]
                  properties: {type: {type: string}, status: {type: string}}
  - name: v2
    served: true
    storage: false
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              <<: *common
              parts: {type: array, items: *part}
              limits: {type: object, x-kubernetes-map-type: atomic, properties: *limits}
          status: *status
