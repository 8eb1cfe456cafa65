# Requests in order, each with what kube-apiserver answers. See type Case for the keys.

# Creating
- why: the manager is the program in the User-Agent
  send: POST /api/v1/namespaces/default/configmaps
  headers: {User-Agent: operator/v1.2 (linux/amd64)}
  body: '{"metadata": {"name": "a", "labels": {"tier": "web"}}, "data": {"k": "1"}}'
  code: 201
  has: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, managedFields: [{manager: operator, operation: Update}]}}
- why: fieldManager wins over the User-Agent, and a body may be YAML
  send: POST /api/v1/namespaces/default/configmaps?fieldManager=mine
  headers: {Content-Type: application/yaml}
  body: "metadata: {name: b}\ndata: {k: v}"
  code: 201
  has: {data: {k: v}, metadata: {managedFields: [{manager: mine}]}}
- why: a name that is taken
  send: POST /api/v1/namespaces/default/configmaps
  body: '{"metadata": {"name": "a"}}'
  code: 409
  has: {kind: Status, reason: AlreadyExists, message: configmaps "a" already exists}
- why: a generated name
  send: POST /api/v1/namespaces/kube-public/configmaps
  body: '{"metadata": {"generateName": "g-"}}'
  code: 201
- why: no name
  send: POST /api/v1/namespaces/default/configmaps
  body: '{}'
  code: 422
  says: name or generateName is required
- why: a dry run
  send: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: '{"metadata": {"name": "dry"}}'
  code: 201
- why: stores nothing
  send: GET /api/v1/namespaces/default/configmaps/dry
  code: 404
  has: {reason: NotFound, message: configmaps "dry" not found, details: {name: dry, kind: configmaps}}
- why: a misspelled dry run is no real one
  send: POST /api/v1/namespaces/default/configmaps?dryRun=true
  body: '{"metadata": {"name": "dry"}}'
  code: 422
- why: nor is an empty one
  send: POST /api/v1/namespaces/default/configmaps?dryRun=
  body: '{"metadata": {"name": "dry"}}'
  code: 422
- why: a missing namespace
  send: POST /api/v1/namespaces/nowhere/configmaps
  body: '{"metadata": {"name": "a"}}'
  code: 404
  has: {message: namespaces "nowhere" not found}
- why: a new object with a resourceVersion
  send: POST /api/v1/namespaces/default/configmaps
  body: '{"metadata": {"name": "c", "resourceVersion": "5"}}'
  code: 500
  says: resourceVersion should not be set on objects to be created
- why: which a dry run does not notice
  send: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: '{"metadata": {"name": "c", "resourceVersion": "5"}}'
  code: 201
  has: {metadata: {resourceVersion: "5"}}
- why: another namespace in the body
  send: POST /api/v1/namespaces/default/configmaps
  body: '{"metadata": {"name": "c", "namespace": "kube-system"}}'
  code: 400
  says: does not match the namespace sent on the request
- why: another kind in the body
  send: POST /api/v1/namespaces/default/configmaps
  body: '{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "c"}}'
  code: 400
  says: cannot be handled as a ConfigMap
- why: a number for a name
  send: POST /api/v1/namespaces/default/configmaps
  body: '{"metadata": {"name": 5}}'
  code: 400
- why: a number for a kind
  send: POST /api/v1/namespaces/default/configmaps
  body: '{"kind": 5, "metadata": {"name": "c"}}'
  code: 400
- why: a body that is cut off
  send: POST /api/v1/namespaces/default/configmaps
  body: '{"metadata": {'
  code: 400
- why: a body in no known format
  send: POST /api/v1/namespaces/default/configmaps
  headers: {Content-Type: text/plain}
  body: hello
  code: 415
  says: the body of the request was in an unknown format
- why: a namespaced kind needs a namespace
  send: POST /api/v1/configmaps
  body: '{"metadata": {"name": "c", "namespace": "default"}}'
  code: 405
- why: a namespace on a kind that has none is dropped
  send: POST /api/v1/namespaces
  body: '{"metadata": {"name": "leaving", "namespace": "default"}}'
  code: 201
  has: {metadata: {namespace: null}}

# Field validation
- why: an unknown field gets a warning
  send: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: '{"metadata": {"name": "c"}, "dat": {}}'
  code: 201
  has: {dat: null}
  warnings: [unknown field "dat"]
- why: so does a repeated one
  send: POST /api/v1/namespaces/default/configmaps?dryRun=All&fieldValidation=Warn
  body: '{"metadata": {"name": "c"}, "data": {"k": "1", "k": "2"}}'
  code: 201
  has: {data: {k: "2"}}
  warnings: [duplicate field "data.k"]
- why: Strict refuses it
  send: POST /api/v1/namespaces/default/configmaps?fieldValidation=Strict
  body: '{"metadata": {"name": "c"}, "dat": {}}'
  code: 400
  has: {message: 'ConfigMap in version "v1" cannot be handled as a ConfigMap: strict decoding error: unknown field "dat"'}
- why: Ignore says nothing
  send: POST /api/v1/namespaces/default/configmaps?dryRun=All&fieldValidation=Ignore
  body: '{"metadata": {"name": "c"}, "dat": {}}'
  code: 201
  warnings: []
- why: there is no fourth way
  send: POST /api/v1/namespaces/default/configmaps?fieldValidation=strict
  body: '{"metadata": {"name": "c"}}'
  code: 422
- why: Strict on a patch
  send: PATCH /api/v1/namespaces/default/configmaps/a?fieldValidation=Strict
  headers: {Content-Type: application/merge-patch+json}
  body: '{"dat": {}}'
  code: 422
  says: 'strict decoding error: unknown field "dat"'
- why: a repeated key in a patch
  send: PATCH /api/v1/namespaces/default/configmaps/a?dryRun=All
  headers: {Content-Type: application/merge-patch+json}
  body: '{"data": {"k": "1", "k": "2"}}'
  code: 200
  warnings: [duplicate field "data.k"]

# Updating and patching
- why: an update
  send: PUT /api/v1/namespaces/default/configmaps/b
  body: '{"metadata": {"name": "b"}, "data": {"k": "w"}}'
  code: 200
  has: {data: {k: w}}
- why: an update from an old copy
  send: PUT /api/v1/namespaces/default/configmaps/b
  body: '{"metadata": {"name": "b", "resourceVersion": "1"}}'
  code: 409
  has:
    reason: Conflict
    message: 'Operation cannot be fulfilled on configmaps "b": the object has been modified; please apply your changes to the latest version and try again'
- why: a patch from an old copy
  send: PATCH /api/v1/namespaces/default/configmaps/b
  headers: {Content-Type: application/merge-patch+json}
  body: '{"metadata": {"resourceVersion": "1"}, "data": {"k": "x"}}'
  code: 409
  says: the object has been modified; please apply your changes to the latest version and try again
- why: an update of an object that was made again since
  send: PUT /api/v1/namespaces/default/configmaps/b
  body: '{"metadata": {"name": "b", "uid": "other"}}'
  code: 409
  says: 'Precondition failed: UID in precondition: other, UID in object meta: '
- why: an update of nothing
  send: PUT /api/v1/namespaces/default/configmaps/c
  body: '{"metadata": {"name": "c"}}'
  code: 404
- why: some kinds are created by an update
  send: PUT /apis/coordination.k8s.io/v1/namespaces/default/leases/c
  body: '{"metadata": {"name": "c"}}'
  code: 201
- why: another name in the body
  send: PUT /api/v1/namespaces/default/configmaps/b
  body: '{"metadata": {"name": "a"}}'
  code: 400
  says: the name of the object (a) does not match the name on the URL (b)
- why: a JSON patch
  send: PATCH /api/v1/namespaces/default/configmaps/b
  headers: {Content-Type: application/json-patch+json}
  body: '[{"op": "add", "path": "/data/j", "value": "1"}]'
  code: 200
  has: {data: {k: w, j: "1"}}
- why: a strategic merge patch, with a parameter on its type
  send: PATCH /api/v1/namespaces/default/configmaps/b
  headers: {Content-Type: application/strategic-merge-patch+json; charset=utf-8}
  body: '{"data": {"j": null}}'
  code: 200
  has: {data: {k: w, j: null}}
- why: a patch needs its type
  send: PATCH /api/v1/namespaces/default/configmaps/b
  body: '{}'
  code: 415
- why: only an apply can be forced
  send: PATCH /api/v1/namespaces/default/configmaps/b?force=true
  headers: {Content-Type: application/merge-patch+json}
  body: '{}'
  code: 422

# Applying
- why: an apply that creates
  send: PATCH /apis/apps/v1/namespaces/default/deployments/web?fieldManager=one
  headers: &apply {Content-Type: application/apply-patch+yaml}
  body: &web |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: web}]}
  code: 201
- why: and one that does not
  send: PATCH /apis/apps/v1/namespaces/default/deployments/web?fieldManager=one
  headers: *apply
  body: *web
  code: 200
- why: an apply must name its manager
  send: PATCH /apis/apps/v1/namespaces/default/deployments/web
  headers: *apply
  body: *web
  code: 422
  says: is required for apply patch
- why: kubectl scale sends no Content-Type
  send: PUT /apis/apps/v1/namespaces/default/deployments/web/scale?fieldManager=two
  headers: {Content-Type: ""}
  body: '{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "web"}, "spec": {"replicas": 5}}'
  code: 200
  has: {kind: Scale, spec: {replicas: 5}}
- why: a conflict
  send: PATCH /apis/apps/v1/namespaces/default/deployments/web?fieldManager=one
  headers: *apply
  body: *web
  code: 409
  says: 'Apply failed with 1 conflict: conflict with "two" with subresource "scale" using apps/v1: .spec.replicas'
  has: {details: {causes: [{reason: FieldManagerConflict, field: .spec.replicas}]}}
- why: force
  send: PATCH /apis/apps/v1/namespaces/default/deployments/web?fieldManager=one&force=true
  headers: *apply
  body: *web
  code: 200
  has: {spec: {replicas: 2}}
- why: an apply of an unknown field
  send: PATCH /apis/apps/v1/namespaces/default/deployments/web?fieldManager=two
  headers: *apply
  body: '{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replica": 1}}'
  code: 500
  says: '.spec.replica: field not declared in schema'
- why: an immutable field
  send: PATCH /apis/apps/v1/namespaces/default/deployments/web
  headers: {Content-Type: application/merge-patch+json}
  body: '{"spec": {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}}}}'
  code: 422
  says: field is immutable
- why: a negative number
  send: PATCH /apis/apps/v1/namespaces/default/deployments/web
  headers: {Content-Type: application/merge-patch+json}
  body: '{"spec": {"replicas": -1}}'
  code: 422
  says: 'Deployment.apps "web" is invalid: spec.replicas: Invalid value: -1: must be greater than or equal to 0'
- why: status is a subresource
  send: PATCH /apis/apps/v1/namespaces/default/deployments/web/status
  headers: {Content-Type: application/merge-patch+json}
  body: '{"spec": {"replicas": 9}, "status": {"replicas": 1}}'
  code: 200
  has: {spec: {replicas: 2}, status: {replicas: 1}}
- why: an immutable Secret
  send: POST /api/v1/namespaces/default/secrets
  body: '{"metadata": {"name": "frozen"}, "immutable": true}'
  code: 201
- why: takes no data
  send: PATCH /api/v1/namespaces/default/secrets/frozen
  headers: {Content-Type: application/merge-patch+json}
  body: '{"stringData": {"a": "b"}}'
  code: 422
  says: field is immutable

# Reading
- why: the items of a built-in kind do not repeat its type
  send: GET /api/v1/namespaces/default/configmaps?labelSelector=tier%3Dweb
  code: 200
  has: {kind: ConfigMapList, items: [{kind: null, metadata: {name: a}}]}
- why: an empty list has items
  send: GET /api/v1/configmaps?fieldSelector=metadata.name%3Dnone
  code: 200
  has: {items: []}
- why: a page
  send: GET /api/v1/namespaces/default/configmaps?limit=1
  code: 200
  has: {metadata: {remainingItemCount: 1}, items: [{metadata: {name: a}}]}
- why: a junk token
  send: GET /api/v1/namespaces/default/configmaps?continue=junk
  code: 400
- why: a junk limit
  send: GET /api/v1/namespaces/default/configmaps?limit=many
  code: 400
- why: a junk selector
  send: GET /api/v1/namespaces/default/configmaps?labelSelector=a%3D%3D%3Db
  code: 400
- why: a junk resourceVersion on one object
  send: GET /api/v1/namespaces/default/configmaps/a?resourceVersion=junk
  code: 500
- why: any resourceVersion that has passed
  send: GET /api/v1/namespaces/default/configmaps/a?resourceVersion=1
  code: 200
- why: one that is yet to come
  send: GET /api/v1/namespaces/default/configmaps/a?resourceVersion=99999999
  code: 504
  says: Too large resource version
- why: metadata alone, for a client that would prefer protobuf
  send: GET /api/v1/namespaces/default/configmaps/a
  headers: {Accept: "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/vnd.kubernetes.protobuf;q=0.5"}
  code: 200
  has: {apiVersion: meta.k8s.io/v1, kind: PartialObjectMetadata, metadata: {name: a}, data: null}
- why: a list of metadata
  send: GET /api/v1/namespaces/default/configmaps?labelSelector=tier
  headers: {Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1}
  code: 200
  has: {kind: PartialObjectMetadataList, items: [{kind: PartialObjectMetadata, metadata: {name: a}, data: null}]}
- why: one object is no list
  send: GET /api/v1/namespaces/default/configmaps/a
  headers: {Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1}
  code: 406
- why: YAML
  send: GET /api/v1/namespaces/default/configmaps/a
  headers: {Accept: application/yaml}
  code: 200
  has: {data: {k: "1"}}
- why: a format that nobody serves
  send: GET /api/v1/namespaces/default/configmaps/a
  headers: {Accept: text/html}
  code: 406
- {why: an unknown resource, send: GET /api/v1/things, code: 404, says: the server could not find the requested resource}
- {why: a short name is the client's to expand, send: GET /api/v1/cm, code: 404}
- {why: so is a kind, send: GET /api/v1/ConfigMaps, code: 404}
- {why: an unknown subresource, send: GET /api/v1/namespaces/default/configmaps/a/status, code: 404}
- {why: a path past a subresource, send: GET /apis/apps/v1/namespaces/default/deployments/web/status/more, code: 404}
- {why: a name without its namespace, send: GET /api/v1/configmaps/a, code: 404}
- {why: a namespace on a kind that has none, send: GET /api/v1/namespaces/default/nodes, code: 404}
- {why: a Namespace's own status, send: GET /api/v1/namespaces/default/status, code: 200, has: {kind: Namespace}}
- {why: a collection cannot be replaced, send: PUT /api/v1/namespaces/default/configmaps, body: '{}', code: 405}
- {why: a kind that is only posted, send: GET /api/v1/namespaces/default/bindings, code: 405}
- {why: a kind that is only read, send: POST /api/v1/componentstatuses, body: '{"metadata": {"name": "c"}}', code: 405}

# Deleting
- why: a precondition on the UID
  send: DELETE /api/v1/namespaces/default/configmaps/b
  body: '{"preconditions": {"uid": "other"}}'
  code: 409
  says: the UID in the precondition (other) does not match the UID in record
- why: a precondition on the resourceVersion
  send: DELETE /api/v1/namespaces/default/configmaps/b
  body: '{"kind": "DeleteOptions", "apiVersion": "v1", "preconditions": {"resourceVersion": "1"}}'
  code: 409
  says: the ResourceVersion in the precondition (1) does not match the ResourceVersion in record
- {why: a dry run in the body, send: DELETE /api/v1/namespaces/default/configmaps/b, body: '{"dryRun": ["All"]}', code: 200}
- {why: a dry run in the query, send: "DELETE /api/v1/namespaces/default/configmaps/b?dryRun=All", code: 200}
- why: an unknown policy
  send: DELETE /api/v1/namespaces/default/configmaps/b
  body: '{"propagationPolicy": "Sideways"}'
  code: 422
- why: most kinds answer with a Status
  send: DELETE /api/v1/namespaces/default/configmaps/b
  code: 200
  has: {kind: Status, status: Success, details: {name: b, kind: configmaps}}
- {why: it is gone, send: DELETE /api/v1/namespaces/default/configmaps/b, code: 404, says: configmaps "b" not found}
- why: an object that stays is the answer
  send: DELETE /apis/apps/v1/namespaces/default/deployments/web
  body: '{"propagationPolicy": "Foreground"}'
  code: 200
  has: {kind: Deployment, metadata: {finalizers: [foregroundDeletion]}}
- why: it takes no new finalizer
  send: PATCH /apis/apps/v1/namespaces/default/deployments/web
  headers: {Content-Type: application/strategic-merge-patch+json}
  body: '{"metadata": {"finalizers": ["example.com/late"]}}'
  code: 422
  says: no new finalizers can be added if the object is being deleted
- why: and its name is still taken
  send: POST /apis/apps/v1/namespaces/default/deployments
  headers: {Content-Type: application/yaml}
  body: *web
  code: 409
  has: {message: 'object is being deleted: deployments.apps "web" already exists'}
- {why: an account, send: POST /api/v1/namespaces/default/serviceaccounts, body: '{"metadata": {"name": "robot"}}', code: 201}
- {why: is answered as it was, send: DELETE /api/v1/namespaces/default/serviceaccounts/robot, code: 200, has: {kind: ServiceAccount}}
- why: a collection
  send: DELETE /api/v1/namespaces/default/configmaps?labelSelector=tier
  code: 200
  has: {kind: ConfigMapList, items: [{metadata: {name: a}}]}
- {why: is gone, send: GET /api/v1/namespaces/default/configmaps, code: 200, has: {items: []}}
- {why: Namespaces are no such collection, send: DELETE /api/v1/namespaces, code: 405}
- {why: a namespace that must stay, send: DELETE /api/v1/namespaces/default, code: 403, says: this namespace may not be deleted}
- {why: one that may go, send: DELETE /api/v1/namespaces/leaving, settles: true, code: 200, has: {status: {phase: Terminating}}}
- why: takes nothing new
  send: POST /api/v1/namespaces/leaving/configmaps?dryRun=All
  body: '{"metadata": {"name": "late"}}'
  code: 403
  says: unable to create new content in namespace leaving because it is being terminated

# Custom resources
- why: a definition
  send: POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  headers: {Content-Type: application/yaml}
  body: |
    metadata: {name: gears.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Gear, plural: gears}
      versions:
      - name: v1
        served: true
        storage: true
        schema: {openAPIV3Schema: {type: object, properties: {teeth: {type: integer, minimum: 3}, tags: {type: array, maxItems: 2, items: {type: string, maxLength: 2}}}}}
  settles: true
  code: 201
- {why: is served, send: GET /apis/example.com/v1/gears, code: 200, has: {kind: GearList, items: []}}
- why: a custom resource must say what it is
  send: POST /apis/example.com/v1/namespaces/default/gears
  body: '{"metadata": {"name": "g"}}'
  code: 400
  says: Object 'Kind' is missing
- why: its unknown fields are pruned
  send: POST /apis/example.com/v1/namespaces/default/gears
  body: '{"apiVersion": "example.com/v1", "kind": "Gear", "metadata": {"name": "g"}, "teeth": 9, "tooth": 1}'
  code: 201
  has: {teeth: 9, tooth: null}
  warnings: [unknown field "tooth"]
- why: its schema holds
  send: PATCH /apis/example.com/v1/namespaces/default/gears/g
  headers: {Content-Type: application/merge-patch+json}
  body: '{"teeth": 2}'
  code: 422
  says: teeth in body should be greater than or equal to 3
- why: on a list's length
  send: PATCH /apis/example.com/v1/namespaces/default/gears/g
  headers: {Content-Type: application/merge-patch+json}
  body: '{"tags": ["a", "b", "c"]}'
  code: 422
  says: 'tags: Too many: 3: must have at most 2 items'
- why: and on a text's
  send: PATCH /apis/example.com/v1/namespaces/default/gears/g
  headers: {Content-Type: application/merge-patch+json}
  body: '{"tags": ["abc"]}'
  code: 422
  says: 'tags[0]: Too long: may not be more than 2 bytes'
- why: its update needs a resourceVersion
  send: PUT /apis/example.com/v1/namespaces/default/gears/g
  body: '{"apiVersion": "example.com/v1", "kind": "Gear", "metadata": {"name": "g"}}'
  code: 422
  says: must be specified for an update
- why: it takes no strategic merge patch
  send: PATCH /apis/example.com/v1/namespaces/default/gears/g
  headers: {Content-Type: application/strategic-merge-patch+json}
  body: '{}'
  code: 415
  says: the body of the request was in an unknown format
- why: its items keep their type
  send: GET /apis/example.com/v1/gears
  code: 200
  has: {items: [{apiVersion: example.com/v1, kind: Gear}]}
- why: it has no status unless its definition says so
  send: GET /apis/example.com/v1/namespaces/default/gears/g/status
  code: 404
  says: gears.example.com "g" not found
- {why: it has no other version, send: GET /apis/example.com/v2/gears, code: 404}
