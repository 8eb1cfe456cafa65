# What an episode is made of. It takes a few themes, and each has:
#
#   stock     whether it needs a stock plane
#   settings  the objects that configure admission, as KIND/NAME. One that is not named alpha may be left out.
#   subjects  the kinds whose writes meet them
#   traits    by kind, what is laid over an object, at its start and in place of a random change.
#             Most objects start with the first. A Deployment's template takes those of a Pod.
#
# {$one: [...]} is one of the items, and {$some: [...]} a list of one or two. null removes a field.
shared:
  cpu: &cpu {$one: [null, 100m, 250m, "0.5", 333m]}
  memory: &memory {$one: [null, 64Mi, 100M, 256Mi]}
  moreCPU: &moreCPU {$one: [null, 500m, 1, "1500m", 2]}
  moreMemory: &moreMemory {$one: [null, 256Mi, 512Mi, 1Gi, 1500M]}
  small: &small {cpu: *cpu, memory: *memory}
  large: &large {cpu: *moreCPU, memory: *moreMemory}
  resources: &resources {requests: *small, limits: *large}
  name: &name {$one: [alpha, alpha, alpha, beta, gamma]}
  flag: &flag {$one: [true, false, null]}
  storage: &storage {spec: {resources: {requests: {storage: {$one: [100Mi, 1Gi, 1500M, 2Gi, 5Gi]}}}}}
  image: &image example.com/app:1
  sized: &sized
  - spec: {containers: [{name: alpha, resources: *resources}]}
  - spec: {containers: [{name: beta, image: *image, resources: {$one: [null, *resources, *resources]}}]}
  - spec: {initContainers: [{name: {$one: [gamma, delta]}, image: *image, restartPolicy: {$one: [null, Always]}, resources: *resources}]}
  - spec: {resources: {$one: [{limits: {cpu: 4, memory: 2Gi}}, {requests: {cpu: 1}}, {requests: {cpu: 2, memory: 1Gi}, limits: {cpu: 4, memory: 4Gi}}]}}
  - spec: {containers: [{name: alpha, resources: {limits: {$one: [{ephemeral-storage: 1Gi}, {example.com/gpu: 1}, {hugepages-2Mi: 2Mi, memory: 256Mi}]}}}]}
  - $one:
    - spec: {activeDeadlineSeconds: {$one: [10, 5]}}
    - spec: {priorityClassName: *name}
    - spec: {containers: [{name: alpha, resources: null}]}
    - spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: alpha, namespaces: [alpha]}]}}}
  label: &label {$one: [one, one, two, null]}
  labelled: &labelled {metadata: {labels: {alpha: *label, beta: *label}}}
  selector: &selector
    $one:
    - null
    - null
    - {matchLabels: {alpha: one}}
    - {matchExpressions: [{key: beta, operator: {$one: [Exists, DoesNotExist]}}]}
    - {matchExpressions: [{key: alpha, operator: {$one: [In, NotIn]}, values: [two]}]}
  rule: &rule
    apiGroups: {$one: [["*"], ["*"], ["", apps], [""]]}
    apiVersions: {$one: [["*"], [v1]]}
    operations: {$one: [["*"], ["*"], [CREATE, UPDATE], [CREATE], [UPDATE, DELETE]]}
    resources: {$one: [["*"], ["*"], ["*/*"], [configmaps, deployments, services], [deployments, deployments/scale, "*/status"], [pods, "deployments/*"]]}
    scope: {$one: [null, null, null, "*", Namespaced, Cluster]}
  level: &level {$one: [privileged, baseline, baseline, restricted, restricted]}
  version: &version {$one: [null, null, latest, v1.0, v1.18, v1.22, v1.24, v1.29, v1.33, v1.99]}
  profile: &profile {$one: [null, {type: RuntimeDefault}, {type: Unconfined}]}
  seLinux: &seLinux {$one: [{type: container_t}, {type: container_engine_t}, {type: spc_t}, {user: alpha}, {level: s0}]}
  toleration: &toleration
    $some:
    - {key: alpha, operator: Exists}
    - {key: alpha, value: one, effect: NoSchedule}
    - {key: alpha, operator: Equal, value: one, effect: NoExecute, tolerationSeconds: {$one: [null, 10, 60]}}
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: {$one: [null, NoExecute, NoSchedule]}}
    - {operator: Exists}
  mark: &mark {$one: ["true", "true", "false", null]}

themes:
  limits:
    settings: [LimitRange/alpha]
    subjects: [Pod, Pod, Pod, PersistentVolumeClaim]
    traits:
      LimitRange:
      - spec:
          limits:
            $one:
            - [&containers {$one: [
                {type: Container, default: *large, defaultRequest: *small},
                {type: Container, min: {cpu: 200m}, max: *large},
                {type: Container, default: *large, maxLimitRequestRatio: {cpu: {$one: [2, "4.5"]}, memory: {$one: [null, 4]}}},
                {type: Container, min: *small, defaultRequest: {ephemeral-storage: 100Mi}}]}]
            - [*containers, &claims {type: PersistentVolumeClaim, min: {storage: 500Mi}, max: {storage: {$one: [null, 2Gi]}}}]
            - [*containers, &pods {type: Pod, min: *small, max: *large}]
            - [*claims, {$one: [*pods, {type: Pod, maxLimitRequestRatio: {cpu: 4}}]}]
      Pod: *sized
      PersistentVolumeClaim: [*storage]

  quota:
    settings: [ResourceQuota/alpha, ResourceQuota/beta]
    subjects: [Pod, Pod, Pod, PersistentVolumeClaim, Service, Service, ConfigMap, Secret, Deployment, ReplicationController]
    traits:
      ResourceQuota:
      - spec:
          $one:
          - hard: &compute
              pods: {$one: [null, 2, 10, 20]}
              cpu: {$one: [null, null, null, 1]}
              requests.memory: {$one: [null, null, 1Gi]}
              limits.cpu: {$one: [null, null, 4]}
          - hard: &counts
              cpu: null
              count/pods: {$one: [null, 3]}
              services: {$one: [null, 1, 5]}
              services.nodeports: {$one: [null, 0, 2]}
              services.loadbalancers: {$one: [null, 1]}
              configmaps: {$one: [null, 1]}
              count/secrets: {$one: [null, 1]}
              count/deployments.apps: {$one: [null, 0, 1]}
              replicationcontrollers: {$one: [null, 1]}
              persistentvolumeclaims: {$one: [null, 2]}
              requests.storage: {$one: [null, 3Gi]}
              alpha.storageclass.storage.k8s.io/requests.storage: {$one: [null, 2Gi]}
              requests.example.com/gpu: {$one: [null, 1]}
              hugepages-2Mi: {$one: [null, 2Mi]}
              limits.ephemeral-storage: {$one: [null, 1Gi]}
          - {hard: *counts}
          - {hard: *compute}
          - hard: {cpu: null, pods: 10, count/pods: 12, services: 4, services.nodeports: 3, requests.storage: 8Gi, secrets: 3, count/deployments.apps: 3}
          - {hard: *compute, scopes: [{$one: [Terminating, NotTerminating, NotBestEffort, CrossNamespacePodAffinity]}]}
          - {hard: {cpu: null, pods: 1}, scopes: [BestEffort]}
          - hard: *compute
            scopeSelector:
              matchExpressions:
              - $one:
                - {scopeName: PriorityClass, operator: {$one: [In, NotIn]}, values: [alpha]}
                - {scopeName: PriorityClass, operator: {$one: [Exists, DoesNotExist]}}
          - hard: {cpu: null, requests.storage: 2Gi}
            scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: In, values: [alpha]}]}
      Pod: *sized
      PersistentVolumeClaim: [*storage, {spec: {storageClassName: *name}}, {spec: {volumeAttributesClassName: *name}}]
      Service:
      - spec: {type: {$one: [ClusterIP, NodePort, LoadBalancer]}}
      - spec: {ports: [{name: alpha, port: 80}, {name: beta, port: 443}]}
      - spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: *flag}

  security:
    subjects: [Pod, Pod, Pod, Pod, Deployment]
    traits:
      Namespace:
      - metadata: {labels: {pod-security.kubernetes.io/enforce: *level, pod-security.kubernetes.io/enforce-version: *version}}
      - metadata: {labels: {pod-security.kubernetes.io/warn: {$one: [*level, *level, strict]}, pod-security.kubernetes.io/audit: *level}}
      Pod:
      - spec:
          securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
          containers: [{name: alpha, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]
      - spec:
          $one:
          - {hostNetwork: true}
          - {hostPID: true}
          - {hostIPC: true}
          - {hostUsers: false}
          - {os: {name: linux}}
          - {volumes: [{$one: [{name: host, hostPath: {path: /alpha}}, {name: share, nfs: {server: alpha, path: /alpha}}, {name: image, image: {reference: *image}}]}]}
          - {initContainers: [{name: gamma, image: *image}]}
          - securityContext:
              $one:
              - {runAsUser: {$one: [0, 1000]}}
              - {runAsNonRoot: *flag}
              - {seccompProfile: *profile}
              - {appArmorProfile: *profile}
              - {seLinuxOptions: *seLinux}
              - {sysctls: [{name: {$one: [kernel.shm_rmid_forced, net.ipv4.tcp_keepalive_time, net.ipv4.tcp_rmem, net.core.somaxconn]}, value: "1"}]}
      - spec:
          containers:
          - $one:
            - {name: alpha, image: example.com/app:2}
            - {name: alpha, ports: [{containerPort: 80, hostPort: 80}]}
            - {name: alpha, readinessProbe: {tcpSocket: {port: 80, host: {$one: [null, 192.0.2.1]}}}}
            - name: alpha
              securityContext:
                $one:
                - {privileged: *flag, allowPrivilegeEscalation: null}
                - {capabilities: {add: [{$one: [NET_BIND_SERVICE, CHOWN, NET_ADMIN]}]}}
                - {procMount: {$one: [Default, Unmasked]}}
                - {runAsUser: 0}
                - {runAsNonRoot: *flag}
                - {seccompProfile: *profile}
                - {seLinuxOptions: *seLinux}
      - metadata: {annotations: {$one: [{container.apparmor.security.beta.kubernetes.io/alpha: unconfined}, {seccomp.security.alpha.kubernetes.io/pod: unconfined}]}}

  runtime:
    settings: [RuntimeClass/alpha, RuntimeClass/beta]
    subjects: [Pod]
    traits:
      RuntimeClass:
      - overhead: {$one: [null, &overhead {podFixed: {cpu: 250m, memory: {$one: [null, 64Mi]}}}, *overhead]}
        scheduling: {$one: [null, {nodeSelector: {alpha: one}}, {tolerations: *toleration}, {nodeSelector: {beta: one}, tolerations: *toleration}]}
      Pod:
      - spec: {runtimeClassName: *name}
      - spec: {overhead: {cpu: {$one: [250m, "0.25", 1]}}}
      - spec: {nodeSelector: {alpha: *label}}
      - spec: {tolerations: *toleration}

  policy:
    settings:
    - ConfigMap/alpha
    - ConfigMap/beta
    - ValidatingAdmissionPolicy/alpha
    - ValidatingAdmissionPolicyBinding/alpha
    - ValidatingAdmissionPolicyBinding/beta
    subjects: [Deployment, Deployment, ConfigMap, Service, Pod, Role, ClusterRole]
    traits:
      ValidatingAdmissionPolicy:
      - spec:
          failurePolicy: {$one: [null, Fail, Ignore]}
          matchConstraints: {resourceRules: [*rule]}
          paramKind: {$one: [null, &param {apiVersion: v1, kind: ConfigMap}, *param]}
          variables:
          - {name: subject, expression: "object == null ? oldObject : object"}
          - {name: labels, expression: "variables.subject.metadata.?labels.orValue({})"}
          validations:
            $some:
            - {expression: "variables.labels[?'alpha'].orValue('one') == 'one'", reason: {$one: [null, Forbidden, Invalid, RequestEntityTooLarge]}}
            - {expression: "!('beta' in variables.labels)", messageExpression: "'beta is ' + variables.labels.beta"}
            - {expression: "object.metadata.labels.alpha != 'two'", message: alpha is two}
            - {expression: "!has(object.spec) || object.spec.?replicas.orValue(1) <= 3", messageExpression: "object.spec.unheardOf"}
            - {expression: "oldObject == null || object == null || object.?spec == oldObject.?spec"}
            - {expression: "request.operation != 'DELETE' || !('alpha' in variables.labels)", reason: Forbidden}
            - {expression: "!request.dryRun && request.?subResource.orValue('') != 'status'"}
            - {expression: "request.kind.kind != 'Scale' && request.resource.resource != 'services'"}
            - {expression: "namespaceObject == null || namespaceObject.metadata.?labels.?alpha == variables.labels[?'alpha']"}
            - {expression: "variables.subject.metadata.?generation.orValue(0) < 2"}
            - {expression: "variables.subject.metadata.?managedFields.orValue([]).all(entry, entry.manager != 'two')"}
            - {expression: "!has(variables.subject.status) || has(variables.subject.metadata.uid) && 'alpha' in variables.labels"}
            - {expression: "variables.subject.?spec.?containers.orValue([]).all(c, c.imagePullPolicy == 'IfNotPresent' && c.image.endsWith(':1'))"}
            - {expression: "request.options.?fieldManager.orValue('') != 'one'"}
            - {expression: "authorizer.requestResource.check('get').allowed() && 'alpha' in variables.labels"}
            - {expression: "params == null || params.?data.?alpha == variables.labels[?'alpha']"}
            - {expression: "variables.labels[?'alpha'].orValue('one') == params.data.alpha"}
            - {expression: "params.metadata.name == 'alpha' && size(variables.labels) < 2"}
      - spec: {matchConstraints: {objectSelector: *selector, namespaceSelector: *selector}}
      - spec: {matchConstraints: {excludeResourceRules: [{$one: [*rule, {apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [pods]}]}]}}
      - spec:
          matchConditions:
          - name: alpha
            expression: {$one: ["request.operation != 'CREATE'", "object.metadata.labels.beta == 'one'", "has(request.namespace)", "params != null"]}
      - spec: {auditAnnotations: [{key: alpha, valueExpression: {$one: ["'one'", "string(object.metadata.labels.alpha)", "null"]}}]}
      - spec: {validations: [{expression: {$one: ["object.", "'alpha'", "object.spec", "variables.gamma", "false"]}}]}
      ValidatingAdmissionPolicyBinding:
      - spec:
          validationActions: {$one: [[Deny], [Deny], [Deny], [Deny, Audit], [Warn]]}
          paramRef:
            $one:
            - null
            - {name: *name, selector: null, parameterNotFoundAction: &missing {$one: [Allow, Deny]}}
            - {name: alpha, selector: null, parameterNotFoundAction: *missing}
            - {name: null, selector: {matchLabels: {alpha: one}}, parameterNotFoundAction: *missing}
      - spec: {matchResources: {objectSelector: *selector, namespaceSelector: *selector}}
      - spec: {matchResources: {resourceRules: [*rule]}}
      Namespace: [*labelled]
      ConfigMap: [*labelled, {data: {alpha: *label}}]
      Deployment: [*labelled, {spec: {replicas: {$one: [1, 3, 5]}}}]
      Service: [*labelled]
      Pod: [{metadata: {labels: {alpha: *label}}}]
      Role: [*labelled]
      ClusterRole: [*labelled]

  priority:
    stock: true
    settings: [PriorityClass/alpha, PriorityClass/beta]
    subjects: [Pod]
    traits:
      PriorityClass:
      - {value: {$one: [1, 1, 1000, -5]}, globalDefault: *flag, preemptionPolicy: {$one: [null, Never]}}
      - {globalDefault: *flag}
      Pod:
      - spec: {priorityClassName: {$one: [null, null, *name, *name, *name, system-node-critical]}}
      - spec: {priority: {$one: [null, 0, 1]}}
      - spec: {preemptionPolicy: {$one: [null, Never, PreemptLowerPriority]}}
      - spec: {tolerations: *toleration}

  classes:
    stock: true
    settings: [StorageClass/beta, StorageClass/alpha, StorageClass/gamma, IngressClass/beta, IngressClass/alpha]
    subjects: [PersistentVolumeClaim, Ingress]
    traits:
      StorageClass:
      - metadata: {annotations: {storageclass.kubernetes.io/is-default-class: *mark}}
      - metadata: {annotations: {storageclass.beta.kubernetes.io/is-default-class: *mark}}
      IngressClass:
      - metadata: {annotations: {ingressclass.kubernetes.io/is-default-class: *mark}}
      PersistentVolumeClaim:
      - spec: {storageClassName: {$one: [null, null, null, "", *name]}}
      - metadata: {annotations: {volume.beta.kubernetes.io/storage-class: *name}}
      - *storage
      Ingress:
      - spec: {ingressClassName: {$one: [null, null, null, *name]}}
      - metadata: {annotations: {kubernetes.io/ingress.class: {$one: [null, *name]}}}

  accounts:
    stock: true
    settings: [ServiceAccount/alpha, ServiceAccount/beta]
    subjects: [Pod]
    traits:
      ServiceAccount:
      - automountServiceAccountToken: *flag
        imagePullSecrets: {$one: [null, [{name: *name}]]}
        secrets: {$one: [null, [{name: *name}]]}
        metadata: {annotations: {kubernetes.io/enforce-mountable-secrets: *mark}}
      Pod:
      - spec: {serviceAccountName: {$one: [null, *name, *name, *name]}, automountServiceAccountToken: *flag}
      - spec: {imagePullSecrets: [{name: *name}]}
      - spec: {volumes: [{name: secret, secret: {secretName: *name}}]}
      - spec:
          containers:
          - $one:
            - {name: alpha, envFrom: [{secretRef: {name: *name}}]}
            - {name: alpha, env: [{name: alpha, valueFrom: {secretKeyRef: {name: *name, key: alpha}}}]}
            - {name: alpha, volumeMounts: [{name: alpha, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}
      - spec: {initContainers: [{name: gamma, image: *image}]}
      - metadata: {annotations: {kubernetes.io/config.mirror: alpha}}
        spec: {nodeName: alpha}
