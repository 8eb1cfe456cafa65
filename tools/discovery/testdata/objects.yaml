# Objects whose rows show each way in which a cell is made. A real server takes them all, given each
# status by its subresource. rows.txt has what it then prints.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets, shortNames: [gd], categories: [all, toys]}
  versions:
  - {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
    additionalPrinterColumns:
    - {name: Size, type: integer, jsonPath: .spec.size, description: How many.}
    - {name: Ratio, type: number, format: double, jsonPath: .spec.ratio}
    - {name: Whole, type: integer, jsonPath: .spec.ratio}
    - {name: Lit, type: boolean, jsonPath: .spec.lit, priority: 1}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Tags, type: string, jsonPath: .spec.tags}
    - {name: First, type: string, jsonPath: '.spec.tags[*]'}
    - {name: Since, type: date, jsonPath: .spec.since}
---
# It has each keyword that a server changes or drops as it publishes a schema.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: puzzles.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Puzzle, plural: puzzles}
  versions:
  - name: v1
    served: true
    storage: true
    selectableFields: [{jsonPath: .spec.level}]
    schema:
      openAPIV3Schema:
        type: object
        description: A puzzle.
        required: [spec]
        properties:
          metadata: {type: object, properties: {name: {type: string, maxLength: 20}}}
          spec:
            type: object
            title: Spec
            externalDocs: {url: "https://example.com/puzzles", description: More.}
            required: [level, note, size]
            oneOf: [{required: [port]}, {required: [limit]}]
            x-kubernetes-validations: [{rule: self.size > 0, message: too small}]
            properties:
              level: {type: string, enum: [easy, hard], default: easy, example: hard}
              note: {type: string, nullable: true, not: {enum: [none]}}
              size: {type: integer, format: int32, minimum: 0, exclusiveMinimum: true, multipleOf: 2}
              odd: {type: string, format: no-such-format}
              port: {x-kubernetes-int-or-string: true}
              limit: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: "^[0-9]+%?$"}
              bound: {x-kubernetes-int-or-string: true, allOf: [{maxLength: 3}]}
              either: {x-kubernetes-int-or-string: true, anyOf: [{maxLength: 3}, {minLength: 9}]}
              nested: {x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}, {maxLength: 3}]}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: string}}}
              anything: {x-kubernetes-preserve-unknown-fields: true}
              open: {type: object, additionalProperties: true}
              holes: {type: object, required: [a], additionalProperties: {type: string, nullable: true}}
              maybe: {type: array, nullable: true, items: {type: string}}
              gaps: {type: array, items: {type: object, nullable: true, properties: {a: {type: string}}}}
              closed: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: object}}}
              template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: example.com/v1
kind: Gadget
metadata: {name: full, namespace: shop}
spec: {size: 3, ratio: 1.5, lit: true, tags: [a, b], since: "2020-01-01T00:00:00Z"}
status: {size: 2, conditions: [{type: Synced, status: "False"}, {type: Ready, status: "True"}]}
---
{apiVersion: example.com/v1, kind: Gadget, metadata: {name: odd, namespace: shop}, spec: {size: 1, ratio: text, lit: 1, tags: null, since: soon}}
---
apiVersion: v1
kind: Pod
metadata: {name: pending, namespace: shop}
spec: {containers: [{name: a, image: a}], schedulingGates: [{name: example.com/later}]}
---
apiVersion: v1
kind: Pod
metadata: {name: running, namespace: shop}
spec:
  nodeName: one
  readinessGates: [{conditionType: example.com/a}, {conditionType: example.com/b}]
  initContainers: [{name: once, image: a}, {name: side, image: a, restartPolicy: Always}]
  containers: [{name: a, image: a}, {name: b, image: b}]
status:
  phase: Running
  podIP: 10.0.0.1
  conditions: [{type: example.com/a, status: "True"}]
  initContainerStatuses:
  - {name: once, image: a, imageID: "", ready: true, restartCount: 7, state: {terminated: {exitCode: 0}}}
  - {name: side, image: a, imageID: "", ready: true, started: true, restartCount: 1, state: {running: {}}}
  containerStatuses:
  - {name: a, image: a, imageID: "", ready: true, restartCount: 0, state: {running: {}}}
  - {name: b, image: b, imageID: "", ready: false, restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, finishedAt: "2020-01-01T00:00:00Z"}}}
---
apiVersion: v1
kind: Pod
metadata: {name: starting, namespace: shop}
spec: {initContainers: [{name: one, image: a}, {name: two, image: a}], containers: [{name: a, image: a}]}
status:
  phase: Pending
  initContainerStatuses:
  - {name: one, image: a, imageID: "", ready: true, restartCount: 1, state: {terminated: {exitCode: 0}}}
  - {name: two, image: a, imageID: "", ready: false, restartCount: 0, state: {running: {}}}
  containerStatuses: [{name: a, image: a, imageID: "", ready: false, restartCount: 0, state: {waiting: {reason: PodInitializing}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: stuck, namespace: shop}
spec: {initContainers: [{name: one, image: a}], containers: [{name: a, image: a}]}
status: {phase: Pending, initContainerStatuses: [{name: one, image: a, imageID: "", ready: false, restartCount: 0, state: {terminated: {exitCode: 3}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: half-done, namespace: shop}
spec: {restartPolicy: Never, containers: [{name: a, image: a}, {name: b, image: b}]}
status:
  phase: Running
  containerStatuses:
  - {name: a, image: a, imageID: "", ready: false, restartCount: 0, state: {terminated: {exitCode: 0, reason: Completed}}}
  - {name: b, image: b, imageID: "", ready: true, restartCount: 0, state: {running: {}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: In, values: [b, a]}]}
  template: {metadata: {labels: {app: web, tier: a}}, spec: {containers: [{name: a, image: "a:1"}, {name: b, image: "b:2"}]}}
status: {replicas: 3, readyReplicas: 2, updatedReplicas: 3, availableReplicas: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web, namespace: shop}
spec: {replicas: 3, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}
status: {replicas: 2, readyReplicas: 1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: a, image: a}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: shop}
spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {os: linux}, containers: [{name: a, image: a}]}}}
status: {desiredNumberScheduled: 5, currentNumberScheduled: 4, numberReady: 3, updatedNumberScheduled: 2, numberAvailable: 1, numberMisscheduled: 0}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: db-1, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: x, controller: true}]}
revision: 4
data: {}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: old, namespace: shop}
spec: {template: {metadata: {labels: {app: old}}, spec: {containers: [{name: a, image: a}]}}}
---
{apiVersion: v1, kind: PodTemplate, metadata: {name: one, namespace: shop}, template: {spec: {containers: [{name: a, image: a}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: done, namespace: shop}
spec: {manualSelector: true, selector: {matchLabels: {job: a}}, template: {metadata: {labels: {job: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
status:
  succeeded: 1
  startTime: "2020-01-01T00:00:00Z"
  completionTime: "2020-01-01T00:01:10Z"
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: wide, namespace: shop}
spec: {parallelism: 3, manualSelector: true, selector: {matchLabels: {job: b}}, template: {metadata: {labels: {job: b}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly, namespace: shop}
spec: {schedule: "0 3 * * *", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: cpu, namespace: shop}
spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
status: {currentReplicas: 2, desiredReplicas: 2, currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageUtilization: 40, averageValue: 10m}}}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: many, namespace: shop}
spec:
  maxReplicas: 5
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  metrics:
  - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}
  - {type: External, external: {metric: {name: queue}, target: {type: AverageValue, averageValue: "30"}}}
  - {type: Pods, pods: {metric: {name: rate}, target: {type: AverageValue, averageValue: 1k}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop}, spec: {minAvailable: 50%}}
---
apiVersion: v1
kind: Service
metadata: {name: balanced, namespace: shop}
spec: {type: LoadBalancer, clusterIP: 10.96.0.10, selector: {app: web}, ports: [{name: a, port: 80, nodePort: 30080}, {name: b, port: 53, protocol: UDP, nodePort: 30053}]}
status: {loadBalancer: {ingress: [{hostname: lb.example.com}, {ip: 192.0.2.1}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: headless, namespace: shop}, spec: {clusterIP: None, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: outside, namespace: shop}, spec: {type: ExternalName, externalName: example.com}}
---
apiVersion: v1
kind: Endpoints
metadata: {name: web, namespace: shop}
subsets: [{addresses: [{ip: 10.0.0.1}, {ip: 10.0.0.2}], ports: [{name: a, port: 80}, {name: b, port: 81}]}]
---
{apiVersion: v1, kind: Endpoints, metadata: {name: empty, namespace: shop}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web, namespace: shop}, addressType: IPv4, endpoints: [{addresses: [10.0.0.1]}], ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: shop}
spec: {ingressClassName: edge, tls: [{}], rules: [{host: a.example.com}, {host: b.example.com}, {host: c.example.com}, {host: d.example.com}]}
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: edge}, spec: {controller: example.com/edge, parameters: {apiGroup: example.com, kind: Gadget, name: a}}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: all, namespace: shop}, spec: {podSelector: {}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {a: b}, binaryData: {c: ZA==}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop}, data: {c: ZA==}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], storageClassName: fast, hostPath: {path: /a}, claimRef: {namespace: shop, name: bound}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: bound, namespace: shop}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: disk, storageClassName: fast}
status: {phase: Bound, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: waiting, namespace: shop}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: example.com/disks}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: shop}, secrets: [{name: key}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: shop}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: User, name: ann}, {kind: User, name: bo}, {kind: ServiceAccount, namespace: shop, name: robot}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: nothing}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: unbound}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  validations: [{expression: "true"}]
---
apiVersion: v1
kind: Node
metadata: {name: one, labels: {node-role.kubernetes.io/worker: "", kubernetes.io/role: edge}}
spec: {unschedulable: true}
status: {conditions: [{type: Ready, status: "True"}], addresses: [{type: InternalIP, address: 10.1.0.1}], nodeInfo: {kubeletVersion: v1.34.0, osImage: Debian}}
---
apiVersion: v1
kind: Event
metadata: {name: pulled, namespace: shop}
involvedObject: {kind: Pod, namespace: shop, name: running, fieldPath: "spec.containers{a}"}
type: Normal
reason: Pulled
message: "the image is there "
source: {component: kubelet, host: one}
firstTimestamp: "2020-01-01T00:00:00Z"
count: 3
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: cap, namespace: shop}
spec: {hard: {services.loadbalancers: "9", requests.cpu: "2", limits.cpu: "4"}}
status: {hard: {services.loadbalancers: "9", requests.cpu: "2", limits.cpu: "4"}, used: {requests.cpu: 500m}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: leader, namespace: shop}, spec: {holderIdentity: me}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: boxed}, handler: box}
