---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: gatepolicies.subgate.io
spec:
  group: subgate.io
  names:
    kind: GatePolicy
    listKind: GatePolicyList
    plural: gatepolicies
    singular: gatepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .spec.minimumMode
      name: Minimum
      type: string
    - jsonPath: .spec.alsoEnforce
      name: Also Enforced
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: GatePolicy configures the gate for the whole cluster. It is optional.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: GatePolicySpec is the cluster's policy. Its zero value holds
              the defaults.
            properties:
              actions:
                additionalProperties:
                  description: Action overrides what the mode does with one finding
                    code.
                  enum:
                  - Ignore
                  - Warn
                  - Deny
                  type: string
                description: Actions overrides the mode's action, by finding code.
                maxProperties: 128
                type: object
                x-kubernetes-validations:
                - message: every key must be a finding code
                  rule: self.all(code, code in ['OLMUnavailable','CatalogNotFound','CatalogNotVisible','CatalogStarting','CatalogUnhealthy','CatalogUnreachable','OtherCatalogUnhealthy','NamespaceMissing','InstallerAccountMissing','InstallerAccountForbidden','OperatorGroupMissing','OperatorGroupAmbiguous','OperatorGroupInvalid','OperatorGroupNoTargets','OperatorGroupAccountMissing','OperatorGroupAccountForbidden','PackageNotFound','ChannelNotFound','StartingCSVNotFound','VersionNotFound','CatalogAmbiguous','DependencyUnsatisfied','DuplicateSubscription','UnownedCSV','APIConflict','NamespaceBlocked','ResolutionFailed','UnpackPodRefused','ImageNotFound','ImagePlatformMissing','ImageBlocked','ImageInvalid','ImageUnsigned','ImageUnauthorized','RegistryUnreachable','BundleTooLarge','BundleUnpackFailed','BundleInvalid','BundleUnsupported','KindUnsupported','APINotServed','ObjectOwned','CRDUpgradeUnsafe','CRDVersionDropped','CustomResourceInvalid','CustomResourceUnlistable','InstallModeUnsupported','KubeVersionUnsupported','OperatorNotUpgradeable','DeploymentSelectorChanged','LeftoverConflict','DeploymentInvalid','PodReferenceMissing','LimitRangeViolated','PlacementRefused','PodSecurityViolated','SCCRefused','QuotaExceeded','InstallFailed','OperatorDown','CSVDeleted','UpgradeHeld','NoUpgradePath','LaterUpgradeBroken','ClusterUpgradeBlocked','VersionNotApproved','NotMirrored','NoMatchingNode','PodUnschedulable','ClaimUnbound','RunsAsRoot','ConfigNotApplied','ManualApprovalInherited','ApprovalMistyped','Deprecated','APIServiceUnavailable','CheckIncomplete'])
              alsoEnforce:
                description: |-
                  AlsoEnforce lists the kinds, beside Subscription, that enforce and strict may deny. The findings of the others only warn.
                  Unset, it is [InstallPlans]. An empty list turns holds off.
                items:
                  description: EnforcedKind is a kind of object that is denied only
                    while spec.alsoEnforce lists it.
                  enum:
                  - InstallPlans
                  - CatalogSources
                  - OperatorGroups
                  type: string
                type: array
                x-kubernetes-list-type: set
              budgets:
                description: Budgets bounds how long the gate works and waits.
                properties:
                  catalogGracePeriod:
                    description: CatalogGracePeriod is how long a new or changed catalog
                      may take to turn READY. The default is 3m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative
                      rule: duration(self) >= duration('0s')
                  catalogWait:
                    description: CatalogWait is how long the validating webhook waits
                      for a starting catalog. The default is 5s, and a longer one
                      counts as that.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative
                      rule: duration(self) >= duration('0s')
                  check:
                    description: Check bounds one judgement. The default is 8s, and
                      a longer one counts as that, so that it fits the webhook's timeout.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 100ms
                      rule: duration(self) >= duration('100ms')
                type: object
              exemptions:
                description: Exemptions lists what the gate does not judge. In an
                  entry, * matches any run of characters.
                properties:
                  namespaces:
                    items:
                      type: string
                    type: array
                  packages:
                    items:
                      type: string
                    type: array
                  users:
                    items:
                      type: string
                    type: array
                type: object
              forbidBypass:
                description: ForbidBypass makes the gate disregard the subgate.io/bypass
                  annotation.
                type: boolean
              images:
                description: Images tells the gate what it cannot discover about how
                  nodes pull.
                properties:
                  certificateAuthorities:
                    description: CertificateAuthorities are trusted for registries,
                      beside the system's.
                    items:
                      description: CertificateAuthority is a CA that registries' certificates
                        may chain to.
                      properties:
                        host:
                          description: Host limits the CA to one host[:port]. Empty
                            means every registry.
                          type: string
                        pem:
                          description: PEM holds one or more certificates.
                          pattern: '-----BEGIN CERTIFICATE-----'
                          type: string
                      required:
                      - pem
                      type: object
                    type: array
                  insecureRegistries:
                    description: 'InsecureRegistries are reached without certificate
                      checks, or over HTTP: host[:port][/path] or *.domain.'
                    items:
                      type: string
                    type: array
                  mirrors:
                    description: Mirrors are the mirrors configured on the nodes.
                      OpenShift's mirror sets need no entry.
                    items:
                      description: Mirror redirects the images under one source.
                      properties:
                        digestOnly:
                          description: DigestOnly limits the mirrors to references
                            that have a digest.
                          type: boolean
                        mirrors:
                          description: Mirrors replace the matched part, and are tried
                            in order before the source.
                          items:
                            pattern: ^[A-Za-z0-9\[][^\s@*]*$
                            type: string
                          minItems: 1
                          type: array
                        neverContactSource:
                          description: NeverContactSource says that nodes do not fall
                            back to the source.
                          type: boolean
                        source:
                          description: Source is host[:port][/path] or *.domain. The
                            longest match wins.
                          pattern: ^(\*\.)?[A-Za-z0-9\[][^\s@*]*$
                          type: string
                      required:
                      - mirrors
                      - source
                      type: object
                    type: array
                  nodesHoldNoCredentials:
                    description: NodesHoldNoCredentials says that a pull has only
                      the secrets that the gate knows of, so that a refusal is Waiting.
                    type: boolean
                  notFoundIsUnverified:
                    description: NotFoundIsUnverified makes every 404 Unverified,
                      for nodes with mirrors that are not listed here.
                    type: boolean
                  notFoundIsUnverifiedFrom:
                    description: 'NotFoundIsUnverifiedFrom does that for some registries
                      only, such as a pull-through cache: host[:port][/path] or *.domain.'
                    items:
                      type: string
                    type: array
                  pullSecrets:
                    description: PullSecrets stand for the credentials that every
                      node holds.
                    items:
                      description: SecretReference names a pull secret.
                      properties:
                        name:
                          minLength: 1
                          type: string
                        namespace:
                          minLength: 1
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                  requireOperands:
                    description: RequireOperands makes a fault in an operand image
                      count like one in an operator image.
                    type: boolean
                type: object
              minimumMode:
                description: MinimumMode is a floor under the mode of every namespace,
                  whatever Mode and its label say.
                enum:
                - "off"
                - audit
                - warn
                - enforce
                - strict
                type: string
              mode:
                description: Mode applies to namespaces without the subgate.io/mode
                  label. The default is warn.
                enum:
                - "off"
                - audit
                - warn
                - enforce
                - strict
                type: string
              network:
                description: Network limits where the gate connects on behalf of a
                  catalog.
                properties:
                  allow:
                    description: Allow lists CIDR ranges, addresses and host names
                      that are always allowed.
                    items:
                      pattern: ^(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+(%.+|/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?|[^/\s]+)$
                      type: string
                    type: array
                  deny:
                    description: Deny lists CIDR ranges that are refused, beside loopback
                      and link-local ones, unless allowed.
                    items:
                      pattern: ^(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+(%.+|/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$
                      type: string
                    type: array
                type: object
              olm:
                description: OLM overrides what the gate finds out about the cluster's
                  OLM.
                properties:
                  hosted:
                    description: Hosted says whether OLM runs outside the cluster,
                      in a hosted control plane.
                    type: boolean
                  v1Version:
                    description: V1Version is the release of OLM v1, such as v1.5.1.
                      On OpenShift it follows from Version.
                    maxLength: 32
                    pattern: ^v?1\.[0-9]{1,3}(\.[0-9]{1,4})?$
                    type: string
                  version:
                    description: Version is an upstream release such as v0.28.0, or
                      an OpenShift release such as 4.16.
                    maxLength: 32
                    pattern: ^v?[04]\.[1-9][0-9]{0,2}(\.[0-9]{1,4})?$
                    type: string
                type: object
              users:
                description: Users names the clients that get special treatment. A
                  list that is set replaces its default.
                properties:
                  gitOps:
                    description: GitOps users are never denied on a dry run, nor over
                      a fault in another object. The default is Flux's controllers.
                    items:
                      type: string
                    type: array
                  olm:
                    description: OLM users create the Subscriptions for dependencies
                      and are never denied. The default is OLM's own service account.
                    items:
                      type: string
                    type: array
                  operatorPolicy:
                    description: |-
                      OperatorPolicy users take over a CSV that has no Subscription, and are never denied over one.
                      The default is Open Cluster Management's config-policy-controller.
                    items:
                      type: string
                    type: array
                  platform:
                    description: Platform users keep the cluster's own catalogs and
                      groups, and are never denied. The default is OpenShift's controllers.
                    items:
                      type: string
                    type: array
                  restore:
                    description: Restore users are never denied. The default is Velero
                      and OADP.
                    items:
                      type: string
                    type: array
                type: object
            type: object
          status:
            description: GatePolicyStatus is what the gate has made of the spec.
            properties:
              conditions:
                description: Conditions holds Ready, which is True while every entry
                  of the spec is in force.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation that the gate read
                  last.
                format: int64
                type: integer
            type: object
        type: object
        x-kubernetes-validations:
        - message: the GatePolicy must be named cluster
          rule: self.metadata.name == 'cluster'
    served: true
    storage: true
    subresources:
      status: {}
