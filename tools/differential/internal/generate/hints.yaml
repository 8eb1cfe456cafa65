# What OpenAPI does not say about valid values. A type is named as Subject, rbac.Subject or
# rbac.v1.Subject, and "*" is any built-in type. Addresses are from the ranges for documentation.

# Values by a schema's name, format or type, where nothing below says better.
types:
  string: [alpha, beta, gamma]
  integer: [1, 1, 2, 3, 5, 10]
  number: [1, 1.5, 2.25, 1000000]
  boolean: [true, false]
  byte: [b25l, dHdv]
  date-time: ["2020-01-02T03:04:05Z", "2021-06-07T08:09:10Z", "2021-06-07T10:09:10+02:00"]
  MicroTime: ["2020-01-02T03:04:05.000006Z", "2021-06-07T08:09:10.500000Z"]
  Quantity: ["1", 1, 2, "1000m", "0.5", 100m, 1Gi, 1024Mi, 512Mi, 1.5Gi, 1000M, "1e3", 1500u]
  IntOrString: [1, 2, 25%, 50%]
  object: [{}, {alpha: 1}, {alpha: {beta: [1, 2]}, gamma: x}, {alpha: {gamma: null}}]
  any: [alpha, 1, true, [1, 2], [{name: alpha}], {alpha: 1}, {alpha: {beta: 2}}]
  embedded:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: alpha}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: beta, labels: {alpha: one}, finalizers: [example.com/alpha]}}
  - {apiVersion: example.com/v1, kind: Gadget, metadata: {annotations: {}, creationTimestamp: null}}
  - {apiVersion: example.com/v1, kind: Gadget}

# The leaves of generated CRDs. example serves as a default.
schemas:
  scalar:
  - {type: string, example: alpha}
  - {type: string, example: beta}
  - {type: string, enum: [alpha, beta], example: beta}
  - {type: string, pattern: "^[ab]", maxLength: 5, minLength: 1, example: alpha}
  - {type: string, format: date-time}
  - {type: string, format: byte}
  - {type: integer}
  - {type: integer, format: int32, minimum: 1, maximum: 5}
  - {type: number, example: 1.5}
  - {type: boolean, example: true}
  - {type: boolean, example: false}
  - {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], example: 25%}
  - {x-kubernetes-int-or-string: true}
  open:
  - {type: object}
  - {x-kubernetes-preserve-unknown-fields: true}
  - {type: object, x-kubernetes-preserve-unknown-fields: true}
  - {type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: true}
  - {type: object, properties: {data: {type: string}}, x-kubernetes-embedded-resource: true}

# The CEL rules of generated CRDs, by what they are rules of. options is a template, as in themes.yaml.
rules:
  options:
    $one:
    - {}
    - {message: failed rule with a message}
    - {messageExpression: "'failed rule with ' + 'an expression'", message: failed rule with a message}
    - {messageExpression: "1 / 0 == 1 ? 'a' : ''"}
    - {reason: {$one: [FieldValueInvalid, FieldValueForbidden, FieldValueRequired, FieldValueDuplicate]}}
  any: [self == oldSelf, self == oldSelf, "!oldSelf.hasValue() || self == oldSelf.value()", "oldSelf.hasValue() || self != self", self.unheardOf]
  string: ["self != 'gamma'", "self.startsWith('a') || self.size() == 4", "self.matches('^[ab]')", self >= oldSelf, "!format.dns1123Label().validate(self).hasValue()", "!isIP(self) && !isURL(self)"]
  date-time: ["self < timestamp('2021-01-01T00:00:00Z')", self >= oldSelf]
  byte: ["self != b'two'", size(self) == 3]
  integer: [self < 5, self % 2 == 1, self >= oldSelf, 10 / (self - 2) != 0, "self < 3 || oldSelf.hasValue() && oldSelf.value() >= 3"]
  number: [self < 2.0, self >= oldSelf, self != 1.5]
  boolean: [self, self || !oldSelf]
  intOrString: ["type(self) == int ? self < 2 : self.endsWith('%')", self > 0, "type(self) == int || isQuantity(self)"]
  array: [size(self) < 2, size(self) >= size(oldSelf), "self.all(x, self.exists_one(y, x == y))", "size(self) == 0 || self[0] == self[size(self) - 1]", size(self + oldSelf) < 4]
  map: ["!('gamma' in self)", size(self) < 2, "oldSelf.all(key, key in self)", "self.all(key, key != 'beta')"]
  struct: [has(self.a), "!has(self.a) || !has(oldSelf.a) || self.a == oldSelf.a", has(self.a) == has(oldSelf.a), self.a == self.a, "!has(self.b) || has(self.a)"]
  scaled: ["!has(self.replicas) || self.replicas < 4", "self.?replicas.orValue(0) >= oldSelf.?replicas.orValue(0)", "!has(oldSelf.a) || has(self.a)"]
  resource: ["self.kind != 'Gadget'", "!has(self.metadata) || !has(self.metadata.name) || self.metadata.name != 'beta'", "self.?status.?replicas.orValue(0) <= self.?spec.?replicas.orValue(3)"]

# The keys of maps.
keys:
  byValue: {Quantity: [cpu, memory, cpu, memory, ephemeral-storage]}
  "*":
    labels: [alpha, beta, example.com/gamma]
    annotations: [alpha, beta, example.com/gamma]
  VolumeResourceRequirements: {requests: [storage], limits: [storage]}
  PersistentVolumeSpec: {capacity: [storage]}
  PersistentVolumeClaimStatus: {capacity: [storage], allocatedResources: [storage], allocatedResourceStatuses: [storage]}
  ResourceQuotaSpec: {hard: [cpu, requests.memory, limits.cpu, pods]}
  ConfigMap: {binaryData: [delta, epsilon]}

# The values of fields, or of the items in them. An empty list marks what a client cannot choose.
values:
  "*":
    apiGroup: [example.com]
    apiVersion: [v1]
    ip: &ips [192.0.2.1, 192.0.2.2, 198.51.100.3]
    hostIP: *ips
    podIP: *ips
    path: [/alpha, /beta]
    image: [example.com/app:1, example.com/app:2, example.com/app, example.com/app:latest]
    expression: ["true", "1 < 2"]
    signerName: [example.com/alpha]
    targetPortal: [192.0.2.1:3260]
    portals: [192.0.2.2:3260]
    iqn: &iqn [iqn.2001-04.com.example:alpha]
    initiatorName: *iqn
    mountPath: [/alpha, /beta, /gamma]
    port: [80, 443, 8080]
    containerPort: [80, 443, 8080]
    expirationSeconds: [600, 3600]
    defaultMode: [256, 420]
    containerName: [alpha]
    recursiveReadOnly: [Disabled]
    storageMode: [ThickProvisioned]
    error: [example.com/Alpha]
  ObjectMeta:
    name: []
    namespace: []
    uid: []
    resourceVersion: []
    managedFields: []
    creationTimestamp: []
    deletionTimestamp: []
    deletionGracePeriodSeconds: []
    finalizers: [example.com/alpha, example.com/beta]
  OwnerReference: {kind: [ConfigMap]}
  Condition: &condition {status: ["True", "False", Unknown]}
  DaemonSetCondition: *condition
  DeploymentCondition: *condition
  ReplicaSetCondition: *condition
  StatefulSetCondition: *condition
  ReplicationControllerCondition: *condition
  HorizontalPodAutoscalerCondition: *condition
  JobCondition: *condition
  NamespaceCondition: *condition
  NodeCondition: *condition
  PersistentVolumeClaimCondition: *condition
  PodCondition: *condition
  PodFailurePolicyOnPodConditionsPattern: *condition
  CertificateSigningRequestCondition: *condition
  PriorityLevelConfigurationCondition: *condition
  # The server's own controller writes this.
  FlowSchema: {status: []}

  # Pods
  PodSpec:
    serviceAccount: [alpha]
    serviceAccountName: [alpha, beta]
    hostUsers: [true, true, false]
  Container: {restartPolicy: [Always]}
  ContainerPort: {hostPort: [80, 443, 8080]}
  ContainerResizePolicy: {resourceName: [cpu, memory], restartPolicy: [NotRequired]}
  ContainerRestartRule: {action: [Restart]}
  ContainerRestartRuleOnExitCodes: {operator: [In, NotIn]}
  VolumeMount: {name: [alpha], mountPropagation: [None, HostToContainer]}
  VolumeDevice: {name: [beta], devicePath: [/dev/alpha]}
  Volume: {name: [gamma, delta, epsilon]}
  EmptyDirVolumeSource: {medium: [Memory]}
  ObjectFieldSelector: {fieldPath: [metadata.name, metadata.namespace]}
  ResourceFieldSelector: {resource: [limits.cpu, requests.memory], divisor: ["1", 1, 1000m]}
  KeyToPath: &relative {path: [alpha, beta, gamma, delta]}
  DownwardAPIVolumeFile: *relative
  ServiceAccountTokenProjection: *relative
  ClusterTrustBundleProjection: *relative
  FileKeySelector: {path: [alpha], volumeName: [alpha]}
  PodCertificateProjection: {keyType: [ED25519], maxExpirationSeconds: [3600]}
  AzureDiskVolumeSource: {diskURI: ["https://disks.invalid/alpha.vhd"], kind: [Shared, Dedicated]}
  QuobyteVolumeSource: {registry: ["registry.invalid:7861"]}
  Probe: {successThreshold: [1]}
  PodDNSConfig: {nameservers: *ips}
  PodOS: {name: [linux]}
  PodSecurityContext: {seLinuxChangePolicy: [Recursive, MountOption]}
  WindowsSecurityContextOptions: {hostProcess: [false]}
  Sysctl: {name: [kernel.shm_rmid_forced, net.core.somaxconn]}
  core.ResourceClaim: {name: [alpha]}
  PodResourceClaim: {name: [alpha, alpha, beta]}
  PodResourceClaimStatus: {name: [alpha]}
  ResourceHealth: {health: [Healthy]}
  NodeSelectorTerm: {matchFields: [{key: metadata.name, operator: In, values: [alpha]}]}
  PodAffinityTerm: {matchLabelKeys: [delta], mismatchLabelKeys: [epsilon]}
  TopologySpreadConstraint: {matchLabelKeys: [delta], whenUnsatisfiable: [DoNotSchedule, DoNotSchedule, ScheduleAnyway]}

  # Workloads
  StatefulSetPersistentVolumeClaimRetentionPolicy: {whenDeleted: [Retain, Delete], whenScaled: [Retain, Delete]}
  DeploymentSpec: {progressDeadlineSeconds: [60, 600]}
  CronJobSpec: {schedule: ["0 * * * *", "@daily"], timeZone: [Etc/UTC, Europe/Paris]}
  JobSpec: {managedBy: [example.com/alpha, kubernetes.io/job-controller]}
  JobStatus: {completedIndexes: ["0"], failedIndexes: ["1"]}
  SuccessPolicyRule: {succeededIndexes: ["0"], succeededCount: [1]}
  PodFailurePolicyRule: {action: [FailJob, Ignore, Count]}
  PodFailurePolicyOnExitCodesRequirement: {values: [1]}
  CrossVersionObjectReference: {apiVersion: [apps/v1], kind: [Deployment, StatefulSet]}
  HorizontalPodAutoscalerSpec: {maxReplicas: [10, 20]}
  HPAScalingPolicy: {type: [Pods, Percent]}
  HPAScalingRules: {selectPolicy: [Max, Min, Disabled]}
  ResourceMetricSource: {name: [cpu, memory]}
  ResourceMetricStatus: {name: [cpu, memory]}
  ContainerResourceMetricSource: {name: [cpu, memory]}

  # Networking
  ServiceSpec:
    externalIPs: *ips
    loadBalancerIP: *ips
    loadBalancerSourceRanges: &ranges [192.0.2.0/24, 198.51.100.0/24]
    loadBalancerClass: [example.com/alpha]
    externalName: [alpha.example.com]
    trafficDistribution: [PreferClose, PreferSameNode]
    ipFamilies: [IPv4]
    ipFamilyPolicy: [SingleStack, PreferDualStack]
    healthCheckNodePort: [30073]
  ServicePort: {targetPort: [80, 8080, alpha], nodePort: [30071, 30072]}
  LoadBalancerIngress: {ipMode: [VIP, Proxy]}
  Endpoint: {addresses: *ips}
  EndpointSlice: {addressType: [IPv4]}
  IngressClassSpec: {controller: [example.com/alpha, example.com/beta]}
  NetworkPolicyPort: {endPort: [9000]}
  IPBlock: {cidr: [192.0.2.0/24], except: [192.0.2.0/28, 192.0.2.16/28]}
  ServiceCIDRSpec: {cidrs: ["2001:db8::/112"]}

  # The rest of the core group
  NamespaceSpec: {finalizers: [kubernetes, example.com/alpha]}
  NodeSpec: {podCIDR: [192.0.2.0/24], podCIDRs: [192.0.2.0/24]}
  ConfigMapNodeConfigSource: {kubeletConfigKey: [alpha]}
  Secret: {type: [Opaque, example.com/alpha]}
  LimitRangeItem: {type: [Container, Container, Pod], max: [2Gi], min: [1m], maxLimitRequestRatio: ["2", 2000m]}
  Event: {type: [Normal, Warning]}
  EventSeries: {count: [2, 3]}
  ObjectReference: {namespace: [default]}
  PersistentVolumeClaimSpec: &modes {accessModes: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany]}
  PersistentVolumeSpec: *modes

  # Admission
  MutatingWebhook: &webhook
    name: [alpha.example.com, beta.example.com]
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: [None, NoneOnDryRun]
    reinvocationPolicy: [Never, IfNeeded]
  ValidatingWebhook: *webhook
  WebhookClientConfig: {url: ["https://webhook.invalid/alpha"]}
  RuleWithOperations: &rule {scope: ["*", Cluster, Namespaced], operations: [CREATE, UPDATE]}
  NamedRuleWithOperations: *rule
  AuditAnnotation: {valueExpression: ["'alpha'"]}
  Validation: {messageExpression: ["'alpha'"], reason: [Invalid, Forbidden]}
  ParamRef: {parameterNotFoundAction: [Allow, Deny]}
  ExpressionWarning: {fieldRef: ["spec.validations[0].expression"]}

  # Other groups
  CertificateSigningRequestSpec: {request: []}
  LeaseSpec: {strategy: [OldestEmulationVersion]}
  FlowDistinguisherMethod: {type: [ByUser, ByNamespace]}
  FlowSchemaSpec: {matchingPrecedence: [500, 1000]}
  NonResourcePolicyRule: {verbs: [get, list], nonResourceURLs: [/alpha, /beta]}
  ResourcePolicyRule: {verbs: [get, list]}
  QueuingConfiguration: {queues: [16, 64], handSize: [2, 4]}
  PolicyRule: {nonResourceURLs: [/alpha, /beta]}
  RoleRef: {apiGroup: [rbac.authorization.k8s.io], kind: [ClusterRole]}
  CSIDriverSpec: {fsGroupPolicy: [File, None], volumeLifecycleModes: [Persistent, Ephemeral], nodeAllocatableUpdatePeriodSeconds: [10, 60]}
  DeviceAttribute: {version: [1.2.3]}
  DeviceClassSpec: {extendedResourceName: [example.com/alpha]}
  DeviceConstraint: {requests: [alpha], matchAttribute: [example.com/alpha], distinctAttribute: [example.com/alpha]}
  DeviceClaimConfiguration: {requests: [alpha]}
  DeviceAllocationConfiguration: {requests: [alpha], source: [FromClaim, FromClass]}
  DeviceRequestAllocationResult: &device {request: [alpha], driver: [alpha], pool: [alpha], device: [alpha], shareID: [0b9c1a52-7a1e-4c57-9d0e-5f3a6c2b8e41]}
  AllocatedDeviceStatus: *device
  OpaqueDeviceConfiguration: {parameters: [{alpha: 1}]}
  NetworkDeviceData: {ips: [192.0.2.1/24]}

# Fields that go together. A type has groups, and a value has one alternative of each. A name alone
# is short for {name: _}, and _ is any valid value. A group that starts with {} is left out until
# one of its fields is wanted.
choices:
  # Pods
  PodSpec:
  - [{}, {dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1]}}, {dnsPolicy: Default}, {dnsPolicy: ClusterFirstWithHostNet}, dnsConfig]
  Container: &container
  - [image]
  - [{}, {restartPolicy: Never, restartPolicyRules: _}, {restartPolicy: Always}]
  EphemeralContainer: *container
  ContainerRestartRule: [[exitCodes]]
  EnvVar: [[{}, value, valueFrom]]
  EnvVarSource: [[fieldRef, resourceFieldRef, configMapKeyRef, secretKeyRef, fileKeyRef]]
  EnvFromSource: [[configMapRef, secretRef]]
  ConfigMapEnvSource: &named [[name]]
  SecretEnvSource: *named
  ConfigMapKeySelector: *named
  SecretKeySelector: *named
  ConfigMapProjection: *named
  SecretProjection: *named
  ConfigMapVolumeSource: *named
  LocalObjectReference: *named
  PodDNSConfigOption: *named
  ServicePort: *named
  core.EndpointPort: *named
  SecretReference: [[{name: _, namespace: _}]]
  SecretVolumeSource: [[secretName]]
  ResourceFieldSelector: [[containerName]]
  Probe: [[exec, httpGet, tcpSocket, grpc]]
  LifecycleHandler: [[exec, httpGet, tcpSocket, sleep]]
  ExecAction: [[command]]
  VolumeMount: [[{}, subPath, subPathExpr]]
  SeccompProfile: &profile [[{type: RuntimeDefault}, {type: Unconfined}, {type: Localhost, localhostProfile: _}]]
  AppArmorProfile: *profile
  Toleration:
  - [{operator: Exists}, {key: _, operator: Equal, value: _}, {key: _}, {key: _, effect: NoExecute, tolerationSeconds: _}, {key: _, effect: _}]
  LabelSelectorRequirement: &requirement
  - [{operator: In, values: _}, {operator: NotIn, values: _}, {operator: Exists}, {operator: DoesNotExist}]
  NodeSelectorRequirement: *requirement
  LabelSelector: [[matchLabels, matchExpressions, {matchLabels: _, matchExpressions: _}, {}]]
  NodeSelectorTerm: [[matchExpressions, {matchExpressions: _, matchFields: _}, {}]]
  PodAffinityTerm: &selecting [[labelSelector]]
  TopologySpreadConstraint: *selecting
  PodResourceClaim: [[resourceClaimName, resourceClaimTemplateName]]
  ContainerState: [[running, terminated, waiting]]
  PodStatus:
  - [{}, {hostIP: 192.0.2.1, hostIPs: [{ip: 192.0.2.1}]}]

  # Volumes
  Volume:
  - [awsElasticBlockStore, azureDisk, azureFile, cephfs, cinder, configMap, csi, downwardAPI, emptyDir, ephemeral, fc,
    flexVolume, flocker, gcePersistentDisk, gitRepo, glusterfs, hostPath, image, iscsi, nfs, persistentVolumeClaim,
    photonPersistentDisk, portworxVolume, projected, quobyte, rbd, scaleIO, secret, storageos, vsphereVolume]
  PersistentVolumeSpec:
  - [awsElasticBlockStore, azureDisk, azureFile, cephfs, cinder, csi, fc, flexVolume, flocker, gcePersistentDisk, glusterfs,
    hostPath, iscsi, {local: _, nodeAffinity: _}, nfs, photonPersistentDisk, portworxVolume, quobyte, rbd, scaleIO, storageos, vsphereVolume]
  - [{capacity: _, accessModes: _}]
  VolumeNodeAffinity: [[required]]
  VolumeProjection: [[clusterTrustBundle, configMap, downwardAPI, podCertificate, secret, serviceAccountToken]]
  ClusterTrustBundleProjection: [[name, {signerName: _, labelSelector: _}]]
  PodCertificateProjection: [[credentialBundlePath, {keyPath: alpha, certificateChainPath: beta}]]
  DownwardAPIVolumeFile: [[fieldRef, resourceFieldRef]]
  EphemeralVolumeSource: [[volumeClaimTemplate]]
  ImageVolumeSource: [[reference]]
  FCVolumeSource: [[{targetWWNs: _, lun: _}, wwids]]
  FlockerVolumeSource: [[datasetName, datasetUUID]]
  ISCSIVolumeSource: &chap [[{}, {chapAuthDiscovery: _, chapAuthSession: _, secretRef: _}]]
  ISCSIPersistentVolumeSource: *chap
  ScaleIOVolumeSource: &volumeName [[volumeName]]
  ScaleIOPersistentVolumeSource: *volumeName
  StorageOSVolumeSource: *volumeName
  StorageOSPersistentVolumeSource: *volumeName
  ObjectReference: [[{name: _, namespace: _}]]
  PersistentVolumeClaim: [[{metadata: {name: gamma}, spec: _}]]
  PersistentVolumeClaimSpec:
  - [{accessModes: _, resources: _}]
  - [{}, dataSource, dataSourceRef]
  VolumeResourceRequirements: [[requests]]
  TypedLocalObjectReference: &grouped [[apiGroup]]
  TypedObjectReference: *grouped

  # Workloads
  DeploymentStrategy: [[{}, {type: Recreate}, {type: RollingUpdate, rollingUpdate: _}, rollingUpdate]]
  StatefulSetUpdateStrategy: &update [[{}, {type: OnDelete}, {type: RollingUpdate}, {type: RollingUpdate, rollingUpdate: _}, rollingUpdate]]
  DaemonSetUpdateStrategy: *update
  RollingUpdateDaemonSet: [[{}, maxUnavailable, {maxUnavailable: 0, maxSurge: _}]]
  DeploymentStatus: &counts [[{}, {replicas: 10, readyReplicas: 10, availableReplicas: _}, {replicas: 10, readyReplicas: _}, {replicas: 10, updatedReplicas: _}]]
  StatefulSetStatus: *counts
  ReplicaSetStatus: &labeled [[{}, {replicas: 10, readyReplicas: 10, availableReplicas: _}, {replicas: 10, fullyLabeledReplicas: _}]]
  ReplicationControllerStatus: *labeled
  JobSpec:
  - - {}
    - {completions: _, parallelism: _}
    - {completionMode: NonIndexed}
    - {completionMode: Indexed, completions: 10, successPolicy: _}
    - {completionMode: Indexed, completions: 10, backoffLimitPerIndex: _, maxFailedIndexes: _}
  PodFailurePolicyRule: [[onExitCodes, onPodConditions]]
  SuccessPolicyRule: [[succeededCount, succeededIndexes]]
  MetricSpec: &metric
  - - {type: Resource, resource: _}
    - {type: ContainerResource, containerResource: _}
    - {type: Pods, pods: _}
    - {type: Object, object: _}
    - {type: External, external: _}
  MetricStatus: *metric
  MetricTarget: [[{type: AverageValue, averageValue: _}, {type: AverageValue, averageValue: _}, {type: Utilization, averageUtilization: _}, {type: Value, value: _}]]
  PodDisruptionBudgetSpec: [[minAvailable, maxUnavailable]]

  # Networking
  ServiceSpec:
  - - {}
    - {type: ClusterIP}
    - {type: NodePort}
    - {type: NodePort, externalTrafficPolicy: _}
    - {type: LoadBalancer}
    - {type: LoadBalancer, externalTrafficPolicy: Local}
    - {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: _}
    - {type: LoadBalancer, allocateLoadBalancerNodePorts: _}
    - {type: LoadBalancer, loadBalancerClass: _, loadBalancerSourceRanges: _}
    - {type: ExternalName, externalName: _}
  - [{}, {clusterIP: None}, {clusterIP: 10.96.0.7}, {clusterIP: 10.96.0.7, clusterIPs: [10.96.0.7]}]
  - [{}, {sessionAffinity: None}, {sessionAffinity: ClientIP}, {sessionAffinity: ClientIP, sessionAffinityConfig: _}]
  LoadBalancerIngress: [[hostname, ip, {ip: _, ipMode: _}]]
  EndpointSubset: [[addresses, notReadyAddresses, {addresses: _, notReadyAddresses: _}]]
  IngressBackend: [[service, resource]]
  IngressServiceBackend: [[port]]
  ServiceBackendPort: [[name, number]]
  HTTPIngressPath: [[path]]
  IngressClassParametersReference: [[{}, {scope: Cluster}, {scope: Namespace, namespace: _}]]
  NetworkPolicyPeer: [[ipBlock, podSelector, namespaceSelector, {podSelector: _, namespaceSelector: _}]]
  NetworkPolicyPort: [[{}, port, {port: 80, endPort: _}]]

  # The rest of the core group
  NodeConfigSource: [[configMap]]
  NodeConfigStatus: [[{}, active, assigned, lastKnownGood]]
  ScopedResourceSelectorRequirement: [[{scopeName: PriorityClass, operator: In, values: _}, {scopeName: NotTerminating, operator: Exists}]]
  EventSeries: [[{count: _, lastObservedTime: _}]]

  # Admission
  WebhookClientConfig: [[service, url]]
  RuleWithOperations: &operations [[{apiGroups: _, apiVersions: _, operations: _, resources: _}]]
  NamedRuleWithOperations: *operations
  ParamKind: [[{apiVersion: _, kind: _}]]
  ParamRef: [[name, selector], [parameterNotFoundAction]]

  # Other groups
  LeaseSpec: [[{}, strategy, {strategy: _, preferredHolder: _}]]
  PriorityLevelConfigurationSpec: [[{type: Limited, limited: _}]]
  LimitedPriorityLevelConfiguration: [[limitResponse]]
  LimitResponse: [[{type: Reject}, {type: Queue, queuing: _}]]
  PolicyRulesWithSubjects: [[resourceRules, nonResourceRules]]
  ResourcePolicyRule: [[{clusterScope: true}, namespaces]]
  flowcontrol.Subject: [[{kind: User, user: _}, {kind: Group, group: _}, {kind: ServiceAccount, serviceAccount: _}]]
  rbac.Subject: [[{kind: User}, {kind: Group}, {kind: Group, apiGroup: rbac.authorization.k8s.io}, {kind: ServiceAccount, namespace: _}]]
  PolicyRule: [[{apiGroups: _, resources: _}, {apiGroups: _, resources: _, resourceNames: _}, nonResourceURLs]]
  AggregationRule: [[clusterRoleSelectors]]
  TopologySelectorTerm: [[matchLabelExpressions]]
  VolumeAttachmentSource: [[persistentVolumeName, inlineVolumeSpec]]
  DeviceRequest: [[exactly, firstAvailable]]
  ExactDeviceRequest: &count [[{}, {allocationMode: All}, {allocationMode: ExactCount, count: _}, count]]
  DeviceSubRequest: *count
  DeviceSelector: [[cel]]
  DeviceConstraint: [[matchAttribute, distinctAttribute]]
  DeviceClaimConfiguration: &opaque [[opaque]]
  DeviceClassConfiguration: *opaque
  DeviceAllocationConfiguration: *opaque
  DeviceAttribute: [[bool, int, string, version]]
  ResourceSliceSpec:
  - [nodeName, {allNodes: true}, {nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: alpha, operator: Exists}]}]}}]
  ResourceClaimStatus:
  - - {}
    - allocation
    - {allocation: &allocation {devices: {results: [{request: alpha, driver: alpha, pool: alpha, device: alpha}]}}, reservedFor: _}
    - {allocation: *allocation, devices: _}
