# A kind for HTTP routing, with about as many rules as Gateway API's HTTPRoute, and of the same sorts.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routes.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Route, plural: routes}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            properties:
              hosts:
                type: array
                maxItems: 16
                items: &name {type: string, minLength: 1, maxLength: 253, pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'}
              gateways:
                type: array
                maxItems: 32
                x-kubernetes-validations:
                - rule: self.all(a, self.all(b, a.kind != b.kind || a.name != b.name || has(a.listener) == has(b.listener)))
                - rule: "self.all(a, self.exists_one(b, a.kind == b.kind && a.name == b.name && (has(a.listener) && has(b.listener) ? a.listener == b.listener : true)))"
                items:
                  type: object
                  required: [name]
                  properties: {kind: {type: string, maxLength: 63, default: Gateway}, name: *name, listener: *name}
              rules:
                type: array
                maxItems: 16
                items:
                  type: object
                  x-kubernetes-validations:
                  - rule: "!has(self.backends) || self.backends.size() == 0 || !has(self.filters) || self.filters.all(f, !has(f.redirect))"
                  - rule: "!has(self.filters) || !self.filters.exists(f, has(f.redirect) && has(f.redirect.prefix)) || (self.matches.size() == 1 && self.matches[0].path.type == 'Prefix')"
                  - rule: "!has(self.filters) || !self.filters.exists(f, has(f.rewrite) && has(f.rewrite.prefix)) || (self.matches.size() == 1 && self.matches[0].path.type == 'Prefix')"
                  - rule: "!has(self.backends) || !self.backends.exists(b, has(b.filters) && b.filters.exists(f, has(f.redirect) && has(f.redirect.prefix))) || (self.matches.size() == 1 && self.matches[0].path.type == 'Prefix')"
                  - rule: "!has(self.backends) || !self.backends.exists(b, has(b.filters) && b.filters.exists(f, has(f.rewrite) && has(f.rewrite.prefix))) || (self.matches.size() == 1 && self.matches[0].path.type == 'Prefix')"
                  properties:
                    matches:
                      type: array
                      maxItems: 8
                      default: [{path: {type: Prefix, value: /}}]
                      items:
                        type: object
                        properties:
                          headers: &headers
                            type: array
                            maxItems: 16
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys: [name]
                            items: {type: object, required: [name, value], properties: {name: *name, value: {type: string, maxLength: 4096}}}
                          path:
                            type: object
                            default: {type: Prefix, value: /}
                            properties:
                              type: {type: string, enum: [Exact, Prefix, Pattern], default: Prefix}
                              value: {type: string, maxLength: 1024, default: /}
                            x-kubernetes-validations:
                            - rule: self.type == 'Pattern' || self.value.startsWith('/')
                            - rule: self.type == 'Pattern' || !self.value.contains('//')
                            - rule: self.type == 'Pattern' || !self.value.contains('/./')
                            - rule: self.type == 'Pattern' || !self.value.contains('/../')
                            - rule: self.type == 'Pattern' || !self.value.contains('%2f')
                            - rule: self.type == 'Pattern' || !self.value.contains('%2F')
                            - rule: "self.type == 'Pattern' || !self.value.contains('#')"
                            - rule: self.type == 'Pattern' || !self.value.endsWith('/.')
                            - rule: self.type == 'Pattern' || !self.value.endsWith('/..')
                            - rule: self.type == 'Pattern' || !self.value.contains('?')
                            - rule: self.type == 'Pattern' || self.value.matches('^([-a-zA-Z0-9/._~]|%[0-9a-fA-F]{2})+$')
                    filters: &filters
                      type: array
                      maxItems: 16
                      x-kubernetes-validations:
                      - rule: self.all(f, f.type != 'Redirect') || self.all(f, f.type != 'Rewrite')
                      - rule: self.filter(f, f.type == 'Request').size() < 2
                      - rule: self.filter(f, f.type == 'Response').size() < 2
                      - rule: self.filter(f, f.type == 'Redirect').size() < 2
                      - rule: self.filter(f, f.type == 'Rewrite').size() < 2
                      items:
                        type: object
                        required: [type]
                        x-kubernetes-validations:
                        - rule: self.type != 'Request' || has(self.request)
                        - rule: self.type == 'Request' || !has(self.request)
                        - rule: self.type != 'Response' || has(self.response)
                        - rule: self.type == 'Response' || !has(self.response)
                        - rule: self.type != 'Redirect' || has(self.redirect)
                        - rule: self.type == 'Redirect' || !has(self.redirect)
                        - rule: self.type != 'Rewrite' || has(self.rewrite)
                        - rule: self.type == 'Rewrite' || !has(self.rewrite)
                        - rule: self.type != 'Mirror' || has(self.mirror)
                        - rule: self.type == 'Mirror' || !has(self.mirror)
                        - rule: self.type != 'Plugin' || has(self.plugin)
                        - rule: self.type == 'Plugin' || !has(self.plugin)
                        properties:
                          type: {type: string, enum: [Request, Response, Redirect, Rewrite, Mirror, Plugin]}
                          request: *headers
                          response: *headers
                          mirror: *name
                          plugin: *name
                          redirect: &target
                            type: object
                            properties: {type: {type: string, enum: [Whole, Prefix]}, whole: {type: string, maxLength: 1024}, prefix: {type: string, maxLength: 1024}}
                            x-kubernetes-validations:
                            - rule: self.type != 'Whole' || has(self.whole)
                            - rule: self.type == 'Whole' || !has(self.whole)
                            - rule: self.type != 'Prefix' || has(self.prefix)
                            - rule: self.type == 'Prefix' || !has(self.prefix)
                          rewrite: *target
                    backends:
                      type: array
                      maxItems: 16
                      items:
                        type: object
                        required: [name]
                        x-kubernetes-validations:
                        - rule: self.kind != 'Service' || has(self.port)
                        properties:
                          kind: {type: string, maxLength: 63, default: Service}
                          name: *name
                          port: {type: integer, minimum: 1, maximum: 65535}
                          weight: {type: integer, minimum: 0, default: 1}
                          filters: *filters
