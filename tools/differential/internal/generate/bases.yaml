# A small valid object of each kind that the server stores, by API version and kind. Its name is
# "subject" unless it has one. The names alpha and beta are the ones that hints.yaml refers to.
shared:
  pod: &pod
    containers: [{name: alpha, image: example.com/app:1}]
    volumes: [{name: alpha, emptyDir: {}}, {name: beta, persistentVolumeClaim: {claimName: beta}}]
  template: &template {metadata: {labels: {app: web}}, spec: *pod}
  workload: &workload {selector: {matchLabels: {app: web}}, template: *template}
  job: &job {template: {spec: {<<: *pod, restartPolicy: Never}}}
  webhooks: &webhooks
    webhooks: [{name: alpha.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: default, name: alpha}}}]
  rules: &rules {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  binding: &binding {roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: alpha}, subjects: [{kind: User, name: alpha}]}
  claim: &claim {devices: {requests: [{name: alpha, exactly: {deviceClassName: alpha}}]}}
  scaled: &scaled {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 10}}
v1:
  ConfigMap: {data: {alpha: one}}
  Endpoints: {subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{name: alpha, port: 80}]}]}
  Event: {involvedObject: {kind: Pod, namespace: default, name: web}}
  # These two would govern other cases' objects for as long as the server caches them.
  LimitRange: {metadata: {namespace: kube-system}, spec: {limits: [{type: Container}]}}
  ResourceQuota: {metadata: {namespace: kube-system}, spec: {hard: {cpu: "1"}}}
  Namespace: {}
  Node: {}
  PersistentVolume: {spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}}}
  PersistentVolumeClaim: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  Pod: {spec: *pod}
  PodTemplate: {template: *template}
  ReplicationController: {spec: {template: *template}}
  Secret: {data: {alpha: b25l}}
  Service: {spec: {selector: {app: web}, ports: [{name: alpha, port: 80}]}}
  ServiceAccount: {}
admissionregistration.k8s.io/v1:
  MutatingWebhookConfiguration: *webhooks
  ValidatingWebhookConfiguration: *webhooks
  ValidatingAdmissionPolicy:
    spec:
      matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [gadgets]}]}
      validations: [{expression: "true"}]
  ValidatingAdmissionPolicyBinding: {spec: {policyName: alpha, validationActions: [Audit]}}
apps/v1:
  ControllerRevision: {revision: 1, data: {alpha: 1}}
  DaemonSet: {spec: *workload}
  Deployment: {spec: *workload}
  ReplicaSet: {spec: *workload}
  StatefulSet: {spec: *workload}
autoscaling/v1: {HorizontalPodAutoscaler: *scaled}
autoscaling/v2: {HorizontalPodAutoscaler: *scaled}
batch/v1:
  CronJob: {spec: {schedule: "0 * * * *", jobTemplate: {spec: *job}}}
  Job: {spec: *job}
certificates.k8s.io/v1:
  CertificateSigningRequest:
    spec:
      signerName: example.com/alpha
      usages: [client auth]
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHUk1FVUNBUUF3RWpFUU1BNEdBMVVFQXd3SFpYaGhiWEJzWlRBcU1BVUdBeXRsY0FNaEFJeWkrVVNxOHEyYgpSbW05TUJDMWZVNzFJNlpvQmhUUXRpU0hWVyszVGk4Z29BQXdCUVlESzJWd0EwRUFqRU5McXRudnBGdFFwMzhZCmsrZkpVOUZ1RHFoK09DM3VJTk02S3dXWmZpOG9kNEsxTEJKb01pbkRmUGNwcDZ4dmpjSis3ZWtzWTNaeGEwZHQKa1hjVUNRPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
coordination.k8s.io/v1: {Lease: {}}
discovery.k8s.io/v1: {EndpointSlice: {addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}]}}
events.k8s.io/v1:
  Event:
    eventTime: "2020-01-02T03:04:05.000006Z"
    type: Normal
    action: alpha
    reason: alpha
    reportingController: example.com/alpha
    reportingInstance: alpha
    regarding: {kind: Pod, namespace: default, name: web}
flowcontrol.apiserver.k8s.io/v1:
  FlowSchema: {spec: {priorityLevelConfiguration: {name: alpha}}}
  PriorityLevelConfiguration: {spec: {type: Limited, limited: {limitResponse: {type: Reject}}}}
networking.k8s.io/v1:
  IPAddress: {metadata: {name: 192.0.2.1}, spec: {parentRef: {resource: gadgets, name: alpha}}}
  Ingress: {spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
  IngressClass: {spec: {controller: example.com/alpha}}
  NetworkPolicy: {spec: {podSelector: {}}}
  ServiceCIDR: {spec: {cidrs: [192.0.2.0/24]}}
node.k8s.io/v1: {RuntimeClass: {handler: alpha}}
policy/v1: {PodDisruptionBudget: {spec: {minAvailable: 1}}}
rbac.authorization.k8s.io/v1: {ClusterRole: *rules, Role: *rules, ClusterRoleBinding: *binding, RoleBinding: *binding}
resource.k8s.io/v1:
  DeviceClass: {spec: {}}
  ResourceClaim: {spec: *claim}
  ResourceClaimTemplate: {spec: {spec: *claim}}
  ResourceSlice: {spec: {driver: alpha.example.com, nodeName: alpha, pool: {name: alpha, generation: 1, resourceSliceCount: 1}}}
scheduling.k8s.io/v1: {PriorityClass: {value: 1}}
storage.k8s.io/v1:
  CSIDriver: {spec: {}}
  CSINode: {spec: {drivers: [{name: alpha, nodeID: alpha}]}}
  CSIStorageCapacity: {storageClassName: alpha}
  StorageClass: {provisioner: example.com/alpha}
  VolumeAttachment: {spec: {attacher: alpha, nodeName: alpha, source: {persistentVolumeName: alpha}}}
  VolumeAttributesClass: {driverName: alpha, parameters: {alpha: one}}
