asyncapi: 3.0.0
info:
  title: Trimtab
  version: '1'
  license:
    name: Apache-2.0
defaultContentType: application/json
channels:
  usage:
    address: trimtab.usage.{cluster}
    messages:
      UsageBatch:
        $ref: '#/components/messages/UsageBatch'
    parameters:
      cluster:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  objects:
    address: trimtab.objects.{cluster}
    messages:
      ObjectEvent:
        $ref: '#/components/messages/ObjectEvent'
    parameters:
      cluster:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  rejected:
    address: trimtab.rejected.{cluster}
    messages:
      Rejected:
        $ref: '#/components/messages/Rejected'
    parameters:
      cluster:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  estimate:
    address: trimtab.api.estimate
    messages:
      EstimateRequest:
        $ref: '#/components/messages/EstimateRequest'
  estimateReply:
    address: null
    messages:
      FitAnswer:
        $ref: '#/components/messages/FitAnswer'
      ErrorReply:
        $ref: '#/components/messages/ErrorReply'
  place:
    address: trimtab.api.place
    messages:
      PlaceRequest:
        $ref: '#/components/messages/PlaceRequest'
  placeReply:
    address: null
    messages:
      FitAnswer:
        $ref: '#/components/messages/FitAnswer'
      ErrorReply:
        $ref: '#/components/messages/ErrorReply'
  recommend:
    address: trimtab.api.recommend
    messages:
      AdviceRequest:
        $ref: '#/components/messages/AdviceRequest'
  recommendReply:
    address: null
    messages:
      AdvicePage:
        $ref: '#/components/messages/AdvicePage'
      ErrorReply:
        $ref: '#/components/messages/ErrorReply'
  plan:
    address: trimtab.api.plan
    messages:
      PlanRequest:
        $ref: '#/components/messages/PlanRequest'
  planReply:
    address: null
    messages:
      Plan:
        $ref: '#/components/messages/Plan'
      ErrorReply:
        $ref: '#/components/messages/ErrorReply'
  advice:
    address: trimtab.advice.{cluster}
    messages:
      AdvicePage:
        $ref: '#/components/messages/AdvicePage'
    parameters:
      cluster:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  grants:
    address: trimtab.grants.{cluster}.{node}
    messages:
      Grants:
        $ref: '#/components/messages/Grants'
    parameters:
      cluster:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
      node:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  throttling:
    address: trimtab.throttling.{cluster}.{node}
    messages:
      ThrottlingReport:
        $ref: '#/components/messages/ThrottlingReport'
    parameters:
      cluster:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
      node:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  verdicts:
    address: trimtab.verdicts.{cluster}.{node}
    messages:
      BurstVerdicts:
        $ref: '#/components/messages/BurstVerdicts'
    parameters:
      cluster:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
      node:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  sizes:
    address: trimtab.sizes.{partition}
    messages:
      SizesRequest:
        $ref: '#/components/messages/SizesRequest'
    parameters:
      partition:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  sizesReply:
    address: null
    messages:
      Sizes:
        $ref: '#/components/messages/Sizes'
      ErrorReply:
        $ref: '#/components/messages/ErrorReply'
  members:
    address: trimtab.members
    messages:
      WorkerStatus:
        $ref: '#/components/messages/WorkerStatus'
  pages:
    address: trimtab.pages.{estimator}
    messages:
      AdviceRequest:
        $ref: '#/components/messages/AdviceRequest'
    parameters:
      estimator:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  pagesReply:
    address: null
    messages:
      AdvicePage:
        $ref: '#/components/messages/AdvicePage'
      ErrorReply:
        $ref: '#/components/messages/ErrorReply'
  planPages:
    address: trimtab.pages.{estimator}.plan
    messages:
      PlanRequest:
        $ref: '#/components/messages/PlanRequest'
    parameters:
      estimator:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  planPagesReply:
    address: null
    messages:
      Plan:
        $ref: '#/components/messages/Plan'
      ErrorReply:
        $ref: '#/components/messages/ErrorReply'
  clock:
    address: trimtab.clock
    messages:
      Tick:
        $ref: '#/components/messages/Tick'
  askLease:
    address: trimtab.ask.{cluster}.lease
    messages:
      LeaseRequest:
        $ref: '#/components/messages/LeaseRequest'
    parameters:
      cluster:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  askLeaseReply:
    address: null
    messages:
      LeaseReply:
        $ref: '#/components/messages/LeaseReply'
      ErrorReply:
        $ref: '#/components/messages/ErrorReply'
  askBacklog:
    address: trimtab.ask.{cluster}.backlog
    messages:
      BacklogRequest:
        $ref: '#/components/messages/BacklogRequest'
    parameters:
      cluster:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  askBacklogReply:
    address: null
    messages:
      Backlog:
        $ref: '#/components/messages/Backlog'
      ErrorReply:
        $ref: '#/components/messages/ErrorReply'
  askGrants:
    address: trimtab.ask.{cluster}.grants.{node}
    messages:
      GrantsRequest:
        $ref: '#/components/messages/GrantsRequest'
    parameters:
      cluster:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
      node:
        description: Any byte but letters, digits, `_` and `-` is written as `=` and
          two hex digits.
  askGrantsReply:
    address: null
    messages:
      Grants:
        $ref: '#/components/messages/Grants'
      ErrorReply:
        $ref: '#/components/messages/ErrorReply'
operations:
  usage:
    action: receive
    summary: Readings and OOM kills, for the recommender. Stored.
    channel:
      $ref: '#/channels/usage'
  objects:
    action: receive
    summary: A cluster's objects, as lists and changes. Stored.
    channel:
      $ref: '#/channels/objects'
  rejected:
    action: receive
    summary: Events that a worker refused, and why. Stored.
    channel:
      $ref: '#/channels/rejected'
  estimate:
    action: receive
    summary: How many replicas fit, and where.
    channel:
      $ref: '#/channels/estimate'
    reply:
      channel:
        $ref: '#/channels/estimateReply'
  place:
    action: receive
    summary: Grants room for replicas, and holds it.
    channel:
      $ref: '#/channels/place'
    reply:
      channel:
        $ref: '#/channels/placeReply'
  recommend:
    action: receive
    summary: A fresh round of advice, in pages.
    channel:
      $ref: '#/channels/recommend'
    reply:
      channel:
        $ref: '#/channels/recommendReply'
  plan:
    action: receive
    summary: The nodes that can go once the advice is applied.
    channel:
      $ref: '#/channels/plan'
    reply:
      channel:
        $ref: '#/channels/planReply'
  advice:
    action: receive
    summary: Each timed round of advice, for the cluster's watcher.
    channel:
      $ref: '#/channels/advice'
  grants:
    action: receive
    summary: What a node's agent may do. The last value is stored.
    channel:
      $ref: '#/channels/grants'
  throttling:
    action: receive
    summary: What a node's agent did and saw.
    channel:
      $ref: '#/channels/throttling'
  verdicts:
    action: receive
    summary: Whom burst helps. The last value is stored.
    channel:
      $ref: '#/channels/verdicts'
  sizes:
    action: receive
    summary: One partition's sizes, before vetting.
    channel:
      $ref: '#/channels/sizes'
    reply:
      channel:
        $ref: '#/channels/sizesReply'
  members:
    action: receive
    summary: The central workers' heartbeats.
    channel:
      $ref: '#/channels/members'
  pages:
    action: receive
    summary: Fetches a page from the estimator that has it.
    channel:
      $ref: '#/channels/pages'
    reply:
      channel:
        $ref: '#/channels/pagesReply'
  planPages:
    action: receive
    summary: The same for a plan.
    channel:
      $ref: '#/channels/planPages'
    reply:
      channel:
        $ref: '#/channels/planPagesReply'
  clock:
    action: receive
    summary: Sets the time of the workers in a replay.
    channel:
      $ref: '#/channels/clock'
  askLease:
    action: receive
    summary: Makes one watcher the active one.
    channel:
      $ref: '#/channels/askLease'
    reply:
      channel:
        $ref: '#/channels/askLeaseReply'
  askBacklog:
    action: receive
    summary: Paces bulk publishers of usage.
    channel:
      $ref: '#/channels/askBacklog'
    reply:
      channel:
        $ref: '#/channels/askBacklogReply'
  askGrants:
    action: receive
    summary: An agent's grants, when it starts.
    channel:
      $ref: '#/channels/askGrants'
    reply:
      channel:
        $ref: '#/channels/askGrantsReply'
components:
  messages:
    ObjectEvent:
      payload:
        anyOf:
        - $ref: '#/components/schemas/Changes'
        - $ref: '#/components/schemas/ListBegin'
        - $ref: '#/components/schemas/ListEnd'
        - $ref: '#/components/schemas/Heartbeat'
        - $ref: '#/components/schemas/Forget'
        - $ref: '#/components/schemas/Added'
        - $ref: '#/components/schemas/Modified'
        - $ref: '#/components/schemas/Removed'
        - $ref: '#/components/schemas/Bookmark'
        discriminator:
          propertyName: type
          mapping:
            CHANGES: '#/components/schemas/Changes'
            LIST_BEGIN: '#/components/schemas/ListBegin'
            LIST_END: '#/components/schemas/ListEnd'
            HEARTBEAT: '#/components/schemas/Heartbeat'
            FORGET: '#/components/schemas/Forget'
            ADDED: '#/components/schemas/Added'
            MODIFIED: '#/components/schemas/Modified'
            DELETED: '#/components/schemas/Removed'
            BOOKMARK: '#/components/schemas/Bookmark'
    Sizes:
      payload:
        type: array
        items:
          $ref: '#/components/schemas/Size'
    UsageBatch:
      payload:
        $ref: '#/components/schemas/UsageBatch'
    Rejected:
      payload:
        $ref: '#/components/schemas/Rejected'
    AdviceRequest:
      payload:
        $ref: '#/components/schemas/AdviceRequest'
    AdvicePage:
      payload:
        $ref: '#/components/schemas/AdvicePage'
    EstimateRequest:
      payload:
        $ref: '#/components/schemas/EstimateRequest'
    PlaceRequest:
      payload:
        $ref: '#/components/schemas/PlaceRequest'
    FitAnswer:
      payload:
        $ref: '#/components/schemas/FitAnswer'
    PlanRequest:
      payload:
        $ref: '#/components/schemas/PlanRequest'
    Plan:
      payload:
        $ref: '#/components/schemas/Plan'
    Grants:
      payload:
        $ref: '#/components/schemas/Grants'
    GrantsRequest:
      payload:
        $ref: '#/components/schemas/GrantsRequest'
    ThrottlingReport:
      payload:
        $ref: '#/components/schemas/ThrottlingReport'
    BurstVerdicts:
      payload:
        $ref: '#/components/schemas/BurstVerdicts'
    WorkerStatus:
      payload:
        $ref: '#/components/schemas/WorkerStatus'
    SizesRequest:
      payload:
        $ref: '#/components/schemas/SizesRequest'
    LeaseRequest:
      payload:
        $ref: '#/components/schemas/LeaseRequest'
    LeaseReply:
      payload:
        $ref: '#/components/schemas/LeaseReply'
    BacklogRequest:
      payload:
        $ref: '#/components/schemas/BacklogRequest'
    Backlog:
      payload:
        $ref: '#/components/schemas/Backlog'
    Tick:
      payload:
        $ref: '#/components/schemas/Tick'
    ErrorReply:
      payload:
        $ref: '#/components/schemas/ErrorReply'
  schemas:
    Changes:
      title: Changes
      description: Deletes, then upserts. Those that are part of a full list carry
        its id.
      type: object
      properties:
        type:
          enum:
          - CHANGES
        upserts:
          type: array
          items:
            anyOf:
            - $ref: '#/components/schemas/Pod'
            - $ref: '#/components/schemas/Node'
            - $ref: '#/components/schemas/Namespace'
            - $ref: '#/components/schemas/Deployment'
            - $ref: '#/components/schemas/StatefulSet'
            - $ref: '#/components/schemas/DaemonSet'
            - $ref: '#/components/schemas/ReplicaSet'
            - $ref: '#/components/schemas/ReplicationController'
            - $ref: '#/components/schemas/Job'
            - $ref: '#/components/schemas/CronJob'
            - $ref: '#/components/schemas/LimitRange'
            - $ref: '#/components/schemas/ResourceQuota'
            - $ref: '#/components/schemas/RuntimeClass'
            - $ref: '#/components/schemas/PriorityClass'
            - $ref: '#/components/schemas/HorizontalPodAutoscaler'
            - $ref: '#/components/schemas/PodDisruptionBudget'
            - $ref: '#/components/schemas/ConfigMap'
            - $ref: '#/components/schemas/Recommendation'
            - $ref: '#/components/schemas/Cluster'
            discriminator:
              propertyName: kind
              mapping:
                Pod: '#/components/schemas/Pod'
                Node: '#/components/schemas/Node'
                Namespace: '#/components/schemas/Namespace'
                Deployment: '#/components/schemas/Deployment'
                StatefulSet: '#/components/schemas/StatefulSet'
                DaemonSet: '#/components/schemas/DaemonSet'
                ReplicaSet: '#/components/schemas/ReplicaSet'
                ReplicationController: '#/components/schemas/ReplicationController'
                Job: '#/components/schemas/Job'
                CronJob: '#/components/schemas/CronJob'
                LimitRange: '#/components/schemas/LimitRange'
                ResourceQuota: '#/components/schemas/ResourceQuota'
                RuntimeClass: '#/components/schemas/RuntimeClass'
                PriorityClass: '#/components/schemas/PriorityClass'
                HorizontalPodAutoscaler: '#/components/schemas/HorizontalPodAutoscaler'
                PodDisruptionBudget: '#/components/schemas/PodDisruptionBudget'
                ConfigMap: '#/components/schemas/ConfigMap'
                Recommendation: '#/components/schemas/Recommendation'
                Cluster: '#/components/schemas/Cluster'
          default: []
        deletes:
          type: array
          items:
            $ref: '#/components/schemas/Deleted'
          default: []
        list_id:
          type: string
          default: ''
        epoch:
          type: integer
          default: 0
      required:
      - type
    Pod:
      title: Pod
      type: object
      properties:
        kind:
          enum:
          - Pod
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/PodSpec'
        status:
          $ref: '#/components/schemas/PodStatus'
          default: {}
      required:
      - kind
    Metadata:
      title: Metadata
      type: object
      properties:
        name:
          type: string
          default: ''
        namespace:
          type: string
          default: ''
        uid:
          type: string
          default: ''
        labels:
          type: object
          additionalProperties:
            type: string
          default: {}
        annotations:
          $ref: '#/components/schemas/Annotations'
          default: {}
        ownerReferences:
          type: array
          items:
            $ref: '#/components/schemas/OwnerReference'
          default: []
        creationTimestamp:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        deletionTimestamp:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required: []
    Annotations:
      title: Annotations
      type: object
      properties:
        koordinator.sh/cpuBurst:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        cluster-autoscaler.kubernetes.io/safe-to-evict:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        cluster-autoscaler.kubernetes.io/scale-down-disabled:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        karpenter.sh/do-not-disrupt:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        kubernetes.io/config.mirror:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required: []
    OwnerReference:
      title: OwnerReference
      type: object
      properties:
        kind:
          type: string
        name:
          type: string
        apiVersion:
          type: string
          default: ''
        uid:
          type: string
          default: ''
        controller:
          type: boolean
          default: false
      required:
      - kind
      - name
    PodSpec:
      title: PodSpec
      type: object
      properties:
        containers:
          type: array
          items:
            $ref: '#/components/schemas/Container'
          default: []
        initContainers:
          type: array
          items:
            $ref: '#/components/schemas/Container'
          default: []
        resources:
          anyOf:
          - $ref: '#/components/schemas/Resources'
          - type: 'null'
          default: null
        overhead:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        nodeName:
          type: string
          default: ''
        nodeSelector:
          type: object
          additionalProperties:
            type: string
          default: {}
        affinity:
          anyOf:
          - $ref: '#/components/schemas/Affinity'
          - type: 'null'
          default: null
        tolerations:
          type: array
          items:
            $ref: '#/components/schemas/Toleration'
          default: []
        topologySpreadConstraints:
          type: array
          items:
            $ref: '#/components/schemas/SpreadConstraint'
          default: []
        hostNetwork:
          type: boolean
          default: false
        runtimeClassName:
          type: string
          default: ''
        priorityClassName:
          type: string
          default: ''
        priority:
          type: integer
          minimum: -2147483648
          exclusiveMaximum: 2147483648
          default: 0
        schedulerName:
          type: string
          default: default-scheduler
        schedulingGates:
          type: array
          items:
            $ref: '#/components/schemas/Present'
          default: []
        activeDeadlineSeconds:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        volumes:
          type: array
          items:
            $ref: '#/components/schemas/Volume'
          default: []
        resourceClaims:
          type: array
          items:
            $ref: '#/components/schemas/Present'
          default: []
      required: []
    Container:
      title: Container
      type: object
      properties:
        name:
          type: string
          default: ''
        image:
          type: string
          default: ''
        resources:
          $ref: '#/components/schemas/Resources'
        ports:
          type: array
          items:
            $ref: '#/components/schemas/Port'
          default: []
        restartPolicy:
          type: string
          default: ''
        resizePolicy:
          type: array
          items:
            $ref: '#/components/schemas/ResizePolicy'
          default: []
        heapBytes:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
      required: []
    Resources:
      title: Resources
      type: object
      properties:
        requests:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        limits:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
      required: []
    Port:
      title: Port
      type: object
      properties:
        containerPort:
          type: integer
          minimum: -2147483648
          exclusiveMaximum: 2147483648
          default: 0
        hostPort:
          type: integer
          minimum: -2147483648
          exclusiveMaximum: 2147483648
          default: 0
        hostIP:
          type: string
          default: ''
        protocol:
          type: string
          default: TCP
      required: []
    ResizePolicy:
      title: ResizePolicy
      type: object
      properties:
        resourceName:
          type: string
        restartPolicy:
          type: string
      required:
      - resourceName
      - restartPolicy
    Affinity:
      title: Affinity
      type: object
      properties:
        nodeAffinity:
          anyOf:
          - $ref: '#/components/schemas/NodeAffinity'
          - type: 'null'
          default: null
        podAffinity:
          anyOf:
          - $ref: '#/components/schemas/PodAffinity'
          - type: 'null'
          default: null
        podAntiAffinity:
          anyOf:
          - $ref: '#/components/schemas/PodAffinity'
          - type: 'null'
          default: null
      required: []
    NodeAffinity:
      title: NodeAffinity
      type: object
      properties:
        requiredDuringSchedulingIgnoredDuringExecution:
          anyOf:
          - $ref: '#/components/schemas/NodeSelector'
          - type: 'null'
          default: null
        preferredDuringSchedulingIgnoredDuringExecution:
          type: array
          items:
            $ref: '#/components/schemas/PreferredNodeTerm'
          default: []
      required: []
    NodeSelector:
      title: NodeSelector
      type: object
      properties:
        nodeSelectorTerms:
          type: array
          items:
            $ref: '#/components/schemas/NodeSelectorTerm'
          default: []
      required: []
    NodeSelectorTerm:
      title: NodeSelectorTerm
      type: object
      properties:
        matchExpressions:
          type: array
          items:
            $ref: '#/components/schemas/Requirement'
          default: []
        matchFields:
          type: array
          items:
            $ref: '#/components/schemas/Requirement'
          default: []
      required: []
    Requirement:
      title: Requirement
      type: object
      properties:
        key:
          type: string
        operator:
          type: string
        values:
          type: array
          items:
            type: string
          default: []
      required:
      - key
      - operator
    PreferredNodeTerm:
      title: PreferredNodeTerm
      type: object
      properties:
        weight:
          type: integer
          minimum: -2147483648
          exclusiveMaximum: 2147483648
        preference:
          $ref: '#/components/schemas/NodeSelectorTerm'
      required:
      - weight
      - preference
    PodAffinity:
      title: PodAffinity
      type: object
      properties:
        requiredDuringSchedulingIgnoredDuringExecution:
          type: array
          items:
            $ref: '#/components/schemas/PodAffinityTerm'
          default: []
        preferredDuringSchedulingIgnoredDuringExecution:
          type: array
          items:
            $ref: '#/components/schemas/PreferredPodTerm'
          default: []
      required: []
    PodAffinityTerm:
      title: PodAffinityTerm
      type: object
      properties:
        topologyKey:
          type: string
        labelSelector:
          anyOf:
          - $ref: '#/components/schemas/LabelSelector'
          - type: 'null'
          default: null
        namespaces:
          type: array
          items:
            type: string
          default: []
        namespaceSelector:
          anyOf:
          - $ref: '#/components/schemas/LabelSelector'
          - type: 'null'
          default: null
        matchLabelKeys:
          type: array
          items:
            type: string
          default: []
        mismatchLabelKeys:
          type: array
          items:
            type: string
          default: []
      required:
      - topologyKey
    LabelSelector:
      title: LabelSelector
      type: object
      properties:
        matchLabels:
          type: object
          additionalProperties:
            type: string
          default: {}
        matchExpressions:
          type: array
          items:
            $ref: '#/components/schemas/Requirement'
          default: []
      required: []
    PreferredPodTerm:
      title: PreferredPodTerm
      type: object
      properties:
        weight:
          type: integer
          minimum: -2147483648
          exclusiveMaximum: 2147483648
        podAffinityTerm:
          $ref: '#/components/schemas/PodAffinityTerm'
      required:
      - weight
      - podAffinityTerm
    Toleration:
      title: Toleration
      type: object
      properties:
        key:
          type: string
          default: ''
        operator:
          type: string
          default: Equal
        value:
          type: string
          default: ''
        effect:
          type: string
          default: ''
      required: []
    SpreadConstraint:
      title: SpreadConstraint
      type: object
      properties:
        maxSkew:
          type: integer
          minimum: -2147483648
          exclusiveMaximum: 2147483648
        topologyKey:
          type: string
        whenUnsatisfiable:
          type: string
        labelSelector:
          anyOf:
          - $ref: '#/components/schemas/LabelSelector'
          - type: 'null'
          default: null
        minDomains:
          anyOf:
          - type: integer
            minimum: -2147483648
            exclusiveMaximum: 2147483648
          - type: 'null'
          default: null
        nodeAffinityPolicy:
          type: string
          default: Honor
        nodeTaintsPolicy:
          type: string
          default: Ignore
        matchLabelKeys:
          type: array
          items:
            type: string
          default: []
      required:
      - maxSkew
      - topologyKey
      - whenUnsatisfiable
    Present:
      title: Present
      description: Stands for a value of which only the presence matters.
      type: object
      properties: {}
      required: []
    Volume:
      title: Volume
      type: object
      properties:
        persistentVolumeClaim:
          anyOf:
          - $ref: '#/components/schemas/Present'
          - type: 'null'
          default: null
        ephemeral:
          anyOf:
          - $ref: '#/components/schemas/Present'
          - type: 'null'
          default: null
        hostPath:
          anyOf:
          - $ref: '#/components/schemas/Present'
          - type: 'null'
          default: null
        emptyDir:
          anyOf:
          - $ref: '#/components/schemas/EmptyDir'
          - type: 'null'
          default: null
      required: []
    EmptyDir:
      title: EmptyDir
      type: object
      properties:
        medium:
          type: string
          default: ''
      required: []
    PodStatus:
      title: PodStatus
      type: object
      properties:
        phase:
          type: string
          default: ''
        qosClass:
          type: string
          default: ''
        nominatedNodeName:
          type: string
          default: ''
        conditions:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
          default: []
        containerStatuses:
          type: array
          items:
            $ref: '#/components/schemas/ContainerStatus'
          default: []
        initContainerStatuses:
          type: array
          items:
            $ref: '#/components/schemas/ContainerStatus'
          default: []
      required: []
    Condition:
      title: Condition
      type: object
      properties:
        type:
          type: string
        status:
          type: string
          default: ''
        reason:
          type: string
          default: ''
      required:
      - type
    ContainerStatus:
      title: ContainerStatus
      type: object
      properties:
        name:
          type: string
        containerID:
          type: string
          default: ''
        restartCount:
          type: integer
          minimum: -2147483648
          exclusiveMaximum: 2147483648
          default: 0
        state:
          $ref: '#/components/schemas/ContainerState'
          default: {}
        lastState:
          $ref: '#/components/schemas/ContainerState'
          default: {}
        allocatedResources:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        resources:
          anyOf:
          - $ref: '#/components/schemas/Resources'
          - type: 'null'
          default: null
      required:
      - name
    ContainerState:
      title: ContainerState
      type: object
      properties:
        running:
          anyOf:
          - $ref: '#/components/schemas/Running'
          - type: 'null'
          default: null
        terminated:
          anyOf:
          - $ref: '#/components/schemas/Terminated'
          - type: 'null'
          default: null
      required: []
    Running:
      title: Running
      type: object
      properties:
        startedAt:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required: []
    Terminated:
      title: Terminated
      type: object
      properties:
        reason:
          type: string
          default: ''
        startedAt:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        finishedAt:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required: []
    Node:
      title: Node
      type: object
      properties:
        kind:
          enum:
          - Node
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/NodeSpec'
          default: {}
        status:
          $ref: '#/components/schemas/NodeStatus'
      required:
      - kind
    NodeSpec:
      title: NodeSpec
      type: object
      properties:
        unschedulable:
          type: boolean
          default: false
        taints:
          type: array
          items:
            $ref: '#/components/schemas/Taint'
          default: []
      required: []
    Taint:
      title: Taint
      type: object
      properties:
        key:
          type: string
        effect:
          type: string
        value:
          type: string
          default: ''
      required:
      - key
      - effect
    NodeStatus:
      title: NodeStatus
      type: object
      properties:
        allocatable:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        capacity:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        images:
          type: array
          items:
            $ref: '#/components/schemas/NodeImage'
          default: []
      required: []
    NodeImage:
      title: NodeImage
      type: object
      properties:
        names:
          anyOf:
          - type: array
            items:
              type: string
          - type: 'null'
          default: null
        sizeBytes:
          type: integer
          default: 0
      required: []
    Namespace:
      title: Namespace
      type: object
      properties:
        kind:
          enum:
          - Namespace
        metadata:
          $ref: '#/components/schemas/Metadata'
      required:
      - kind
    Deployment:
      title: Deployment
      type: object
      properties:
        kind:
          enum:
          - Deployment
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/WorkloadSpec'
          default: {}
      required:
      - kind
    WorkloadSpec:
      title: WorkloadSpec
      type: object
      properties:
        template:
          anyOf:
          - $ref: '#/components/schemas/PodTemplate'
          - type: 'null'
          default: null
        selector:
          anyOf:
          - $ref: '#/components/schemas/LabelSelector'
          - type: 'null'
          default: null
        replicas:
          anyOf:
          - type: integer
            minimum: -2147483648
            exclusiveMaximum: 2147483648
          - type: 'null'
          default: null
        parallelism:
          anyOf:
          - type: integer
            minimum: -2147483648
            exclusiveMaximum: 2147483648
          - type: 'null'
          default: null
        strategy:
          anyOf:
          - $ref: '#/components/schemas/Strategy'
          - type: 'null'
          default: null
        updateStrategy:
          anyOf:
          - $ref: '#/components/schemas/Strategy'
          - type: 'null'
          default: null
        volumeClaimTemplates:
          type: array
          items:
            $ref: '#/components/schemas/Present'
          default: []
      required: []
    PodTemplate:
      title: PodTemplate
      type: object
      properties:
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/PodSpec'
      required: []
    Strategy:
      title: Strategy
      type: object
      properties:
        type:
          type: string
          default: RollingUpdate
        rollingUpdate:
          anyOf:
          - $ref: '#/components/schemas/RollingUpdate'
          - type: 'null'
          default: null
      required: []
    RollingUpdate:
      title: RollingUpdate
      type: object
      properties:
        maxSurge:
          anyOf:
          - type: integer
            minimum: -2147483648
            exclusiveMaximum: 2147483648
          - type: string
          - type: 'null'
          default: null
        maxUnavailable:
          anyOf:
          - type: integer
            minimum: -2147483648
            exclusiveMaximum: 2147483648
          - type: string
          - type: 'null'
          default: null
      required: []
    StatefulSet:
      title: StatefulSet
      type: object
      properties:
        kind:
          enum:
          - StatefulSet
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/WorkloadSpec'
          default: {}
      required:
      - kind
    DaemonSet:
      title: DaemonSet
      type: object
      properties:
        kind:
          enum:
          - DaemonSet
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/WorkloadSpec'
          default: {}
      required:
      - kind
    ReplicaSet:
      title: ReplicaSet
      type: object
      properties:
        kind:
          enum:
          - ReplicaSet
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/WorkloadSpec'
          default: {}
      required:
      - kind
    ReplicationController:
      title: ReplicationController
      type: object
      properties:
        kind:
          enum:
          - ReplicationController
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/WorkloadSpec'
          default: {}
      required:
      - kind
    Job:
      title: Job
      type: object
      properties:
        kind:
          enum:
          - Job
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/WorkloadSpec'
          default: {}
      required:
      - kind
    CronJob:
      title: CronJob
      type: object
      properties:
        kind:
          enum:
          - CronJob
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/CronJobSpec'
          default: {}
      required:
      - kind
    CronJobSpec:
      title: CronJobSpec
      type: object
      properties:
        jobTemplate:
          $ref: '#/components/schemas/JobTemplate'
          default: {}
      required: []
    JobTemplate:
      title: JobTemplate
      type: object
      properties:
        spec:
          $ref: '#/components/schemas/WorkloadSpec'
          default: {}
      required: []
    LimitRange:
      title: LimitRange
      type: object
      properties:
        kind:
          enum:
          - LimitRange
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/LimitRangeSpec'
          default: {}
      required:
      - kind
    LimitRangeSpec:
      title: LimitRangeSpec
      type: object
      properties:
        limits:
          anyOf:
          - type: array
            items:
              $ref: '#/components/schemas/LimitRangeItem'
          - type: 'null'
          default: null
      required: []
    LimitRangeItem:
      title: LimitRangeItem
      type: object
      properties:
        type:
          type: string
        min:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        max:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        default:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        defaultRequest:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        maxLimitRequestRatio:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
      required:
      - type
    ResourceQuota:
      title: ResourceQuota
      type: object
      properties:
        kind:
          enum:
          - ResourceQuota
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/QuotaSpec'
        status:
          $ref: '#/components/schemas/QuotaStatus'
      required:
      - kind
    QuotaSpec:
      title: QuotaSpec
      type: object
      properties:
        hard:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        scopes:
          type: array
          items:
            type: string
          default: []
        scopeSelector:
          anyOf:
          - $ref: '#/components/schemas/ScopeSelector'
          - type: 'null'
          default: null
      required: []
    ScopeSelector:
      title: ScopeSelector
      type: object
      properties:
        matchExpressions:
          type: array
          items:
            $ref: '#/components/schemas/ScopeRequirement'
          default: []
      required: []
    ScopeRequirement:
      title: ScopeRequirement
      type: object
      properties:
        scopeName:
          type: string
        operator:
          type: string
        values:
          type: array
          items:
            type: string
          default: []
      required:
      - scopeName
      - operator
    QuotaStatus:
      title: QuotaStatus
      type: object
      properties:
        hard:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        used:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
      required: []
    RuntimeClass:
      title: RuntimeClass
      type: object
      properties:
        kind:
          enum:
          - RuntimeClass
        metadata:
          $ref: '#/components/schemas/Metadata'
        overhead:
          anyOf:
          - $ref: '#/components/schemas/Overhead'
          - type: 'null'
          default: null
        scheduling:
          anyOf:
          - $ref: '#/components/schemas/Scheduling'
          - type: 'null'
          default: null
      required:
      - kind
    Overhead:
      title: Overhead
      type: object
      properties:
        podFixed:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
      required: []
    Scheduling:
      title: Scheduling
      type: object
      properties:
        nodeSelector:
          type: object
          additionalProperties:
            type: string
          default: {}
        tolerations:
          type: array
          items:
            $ref: '#/components/schemas/Toleration'
          default: []
      required: []
    PriorityClass:
      title: PriorityClass
      type: object
      properties:
        kind:
          enum:
          - PriorityClass
        metadata:
          $ref: '#/components/schemas/Metadata'
        value:
          type: integer
          minimum: -2147483648
          exclusiveMaximum: 2147483648
          default: 0
        globalDefault:
          type: boolean
          default: false
      required:
      - kind
    HorizontalPodAutoscaler:
      title: HorizontalPodAutoscaler
      type: object
      properties:
        kind:
          enum:
          - HorizontalPodAutoscaler
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          anyOf:
          - $ref: '#/components/schemas/AutoscalerSpec'
          - type: 'null'
          default: null
      required:
      - kind
    AutoscalerSpec:
      title: AutoscalerSpec
      type: object
      properties:
        scaleTargetRef:
          $ref: '#/components/schemas/WorkloadReference'
        maxReplicas:
          type: integer
          minimum: -2147483648
          exclusiveMaximum: 2147483648
        minReplicas:
          type: integer
          minimum: -2147483648
          exclusiveMaximum: 2147483648
          default: 1
        metrics:
          type: array
          items:
            $ref: '#/components/schemas/Metric'
          default: []
        targetCPUUtilizationPercentage:
          anyOf:
          - type: integer
            minimum: -2147483648
            exclusiveMaximum: 2147483648
          - type: 'null'
          default: null
      required:
      - scaleTargetRef
      - maxReplicas
    WorkloadReference:
      title: WorkloadReference
      type: object
      properties:
        kind:
          type: string
        name:
          type: string
        apiVersion:
          type: string
          default: ''
      required:
      - kind
      - name
    Metric:
      title: Metric
      type: object
      properties:
        type:
          type: string
        resource:
          anyOf:
          - $ref: '#/components/schemas/ResourceMetric'
          - type: 'null'
          default: null
        containerResource:
          anyOf:
          - $ref: '#/components/schemas/ResourceMetric'
          - type: 'null'
          default: null
      required:
      - type
    ResourceMetric:
      title: ResourceMetric
      type: object
      properties:
        name:
          type: string
        target:
          $ref: '#/components/schemas/MetricTarget'
        container:
          type: string
          default: ''
      required:
      - name
      - target
    MetricTarget:
      title: MetricTarget
      type: object
      properties:
        type:
          type: string
          default: ''
        averageUtilization:
          anyOf:
          - type: integer
            minimum: -2147483648
            exclusiveMaximum: 2147483648
          - type: 'null'
          default: null
        averageValue:
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: 'null'
          default: null
      required: []
    PodDisruptionBudget:
      title: PodDisruptionBudget
      type: object
      properties:
        kind:
          enum:
          - PodDisruptionBudget
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/BudgetSpec'
          default: {}
        status:
          $ref: '#/components/schemas/BudgetStatus'
          default: {}
      required:
      - kind
    BudgetSpec:
      title: BudgetSpec
      type: object
      properties:
        selector:
          anyOf:
          - $ref: '#/components/schemas/LabelSelector'
          - type: 'null'
          default: null
        minAvailable:
          anyOf:
          - type: integer
            minimum: -2147483648
            exclusiveMaximum: 2147483648
          - type: string
          - type: 'null'
          default: null
        maxUnavailable:
          anyOf:
          - type: integer
            minimum: -2147483648
            exclusiveMaximum: 2147483648
          - type: string
          - type: 'null'
          default: null
      required: []
    BudgetStatus:
      title: BudgetStatus
      type: object
      properties:
        disruptionsAllowed:
          anyOf:
          - type: integer
            minimum: -2147483648
            exclusiveMaximum: 2147483648
          - type: 'null'
          default: null
        observedGeneration:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
      required: []
    ConfigMap:
      title: ConfigMap
      type: object
      properties:
        kind:
          enum:
          - ConfigMap
        metadata:
          $ref: '#/components/schemas/Metadata'
        data:
          $ref: '#/components/schemas/BurstData'
          default: {}
      required:
      - kind
    BurstData:
      title: BurstData
      type: object
      properties:
        cpu-burst-config:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required: []
    Recommendation:
      title: Recommendation
      type: object
      properties:
        kind:
          enum:
          - Recommendation
        metadata:
          $ref: '#/components/schemas/Metadata'
        spec:
          $ref: '#/components/schemas/RecommendationSpec'
          default: {}
      required:
      - kind
    RecommendationSpec:
      title: RecommendationSpec
      type: object
      properties:
        target:
          $ref: '#/components/schemas/RecommendationTarget'
          default: {}
        containerPolicies:
          type: array
          items:
            $ref: '#/components/schemas/ContainerPolicy'
          default: []
      required: []
    RecommendationTarget:
      title: RecommendationTarget
      type: object
      properties:
        type:
          type: string
          default: workload
        workload:
          anyOf:
          - $ref: '#/components/schemas/WorkloadReference'
          - type: 'null'
          default: null
        podSelector:
          anyOf:
          - $ref: '#/components/schemas/LabelSelector'
          - type: 'null'
          default: null
      required: []
    ContainerPolicy:
      title: ContainerPolicy
      type: object
      properties:
        containerName:
          type: string
          default: '*'
        mode:
          type: string
          default: Auto
        minAllowed:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        maxAllowed:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        controlledResources:
          type: array
          items:
            type: string
          default:
          - cpu
          - memory
        profile:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required: []
    Cluster:
      title: Cluster
      description: Karmada's summary of a member cluster, of which only totals are
        known.
      type: object
      properties:
        kind:
          enum:
          - Cluster
        metadata:
          $ref: '#/components/schemas/Metadata'
        status:
          $ref: '#/components/schemas/ClusterStatus'
          default: {}
      required:
      - kind
    ClusterStatus:
      title: ClusterStatus
      type: object
      properties:
        resourceSummary:
          anyOf:
          - $ref: '#/components/schemas/ResourceSummary'
          - type: 'null'
          default: null
      required: []
    ResourceSummary:
      title: ResourceSummary
      type: object
      properties:
        allocatable:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        allocated:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
        allocating:
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: integer
            - type: number
          default: {}
      required: []
    Deleted:
      title: Deleted
      type: object
      properties:
        kind:
          type: string
        name:
          type: string
        namespace:
          type: string
          default: ''
        uid:
          type: string
          default: ''
      required:
      - kind
      - name
    ListBegin:
      title: ListBegin
      description: Opens a full list of the cluster's objects.
      type: object
      properties:
        type:
          enum:
          - LIST_BEGIN
        list_id:
          type: string
        cluster_uid:
          type: string
          default: ''
        static:
          type: boolean
          default: false
        unreadable:
          type: array
          items:
            type: string
          default: []
        epoch:
          type: integer
          default: 0
      required:
      - type
      - list_id
    ListEnd:
      title: ListEnd
      description: Closes a full list. If all its objects arrived, whatever it left
        out is deleted.
      type: object
      properties:
        type:
          enum:
          - LIST_END
        list_id:
          type: string
        count:
          type: integer
        epoch:
          type: integer
          default: 0
      required:
      - type
      - list_id
      - count
    Heartbeat:
      title: Heartbeat
      description: Tells a quiet cluster from a dead one. Sent only while the watches
        are healthy.
      type: object
      properties:
        type:
          enum:
          - HEARTBEAT
        epoch:
          type: integer
          default: 0
      required:
      - type
    Forget:
      title: Forget
      description: Removes the cluster and all its objects, and frees its name.
      type: object
      properties:
        type:
          enum:
          - FORGET
        epoch:
          type: integer
          default: 0
      required:
      - type
    Added:
      title: Added
      type: object
      properties:
        type:
          enum:
          - ADDED
        object: {}
        epoch:
          type: integer
          default: 0
      required:
      - type
      - object
    Modified:
      title: Modified
      type: object
      properties:
        type:
          enum:
          - MODIFIED
        object: {}
        epoch:
          type: integer
          default: 0
      required:
      - type
      - object
    Removed:
      title: Removed
      type: object
      properties:
        type:
          enum:
          - DELETED
        object: {}
        epoch:
          type: integer
          default: 0
      required:
      - type
      - object
    Bookmark:
      title: Bookmark
      type: object
      properties:
        type:
          enum:
          - BOOKMARK
        epoch:
          type: integer
          default: 0
      required:
      - type
    Size:
      title: Size
      description: The size of one series. A figure is null where there is too little
        data to propose it.
      type: object
      properties:
        cluster:
          type: string
        namespace:
          type: string
        kind:
          type: string
        workload:
          type: string
        container:
          type: string
        cpu_cores:
          anyOf:
          - type: number
          - type: 'null'
        memory_bytes:
          anyOf:
          - type: integer
          - type: 'null'
        samples:
          type: integer
        reasons:
          type: array
          items:
            type: string
        cpu_bounds:
          anyOf:
          - type: array
            minItems: 2
            maxItems: 2
            prefixItems:
            - type: number
            - type: number
            items: false
          - type: 'null'
          default: null
        memory_bounds:
          anyOf:
          - type: array
            minItems: 2
            maxItems: 2
            prefixItems:
            - type: integer
            - type: integer
            items: false
          - type: 'null'
          default: null
        safe_memory_bytes:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        lean_memory_bytes:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        cpu_limit_cores:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        memory_limit_bytes:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        cpu_mean_cores:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        startup_cpu_cores:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        oom_kills:
          type: integer
          default: 0
        throttled_fraction:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        days_covered:
          type: number
          default: 0
        newest_sample:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        low_confidence:
          type: boolean
          default: false
        cpu_held_down:
          type: boolean
          default: false
        importing:
          type: boolean
          default: false
        days:
          type: array
          items:
            $ref: '#/components/schemas/Day'
          default: []
      required:
      - cluster
      - namespace
      - kind
      - workload
      - container
      - cpu_cores
      - memory_bytes
      - samples
      - reasons
    Day:
      title: Day
      description: One UTC day of a series, for plots.
      type: array
      prefixItems:
      - type: integer
      - anyOf:
        - type: number
        - type: 'null'
      - anyOf:
        - type: number
        - type: 'null'
      - anyOf:
        - type: integer
        - type: 'null'
      minItems: 4
    UsageBatch:
      title: UsageBatch
      description: Readings from one cluster.
      type: object
      properties:
        samples:
          type: array
          items:
            $ref: '#/components/schemas/Sample'
        import_id:
          type: string
          default: ''
        import_done:
          type: boolean
          default: false
        packed:
          anyOf:
          - $ref: '#/components/schemas/PackedSamples'
          - type: 'null'
          default: null
      required:
      - samples
    Sample:
      title: Sample
      description: One reading of one container, or one OOM kill. A reading that is
        left out is unknown.
      type: object
      properties:
        namespace:
          type: string
          maxLength: 512
          minLength: 1
        workload:
          type: string
          maxLength: 512
          minLength: 1
        pod:
          type: string
          maxLength: 512
          minLength: 1
        container:
          type: string
          maxLength: 512
          minLength: 1
        cpu_cores:
          anyOf:
          - type: number
            minimum: 0
          - type: 'null'
          default: null
        memory_bytes:
          anyOf:
          - type: number
            minimum: 0
          - type: 'null'
          default: null
        timestamp:
          anyOf:
          - type: number
            minimum: 0
          - type: 'null'
          default: null
        kind:
          type: string
          maxLength: 512
          minLength: 1
          default: Deployment
        oom_killed:
          type: boolean
          default: false
        memory_limit_bytes:
          anyOf:
          - type: number
            minimum: 0
          - type: 'null'
          default: null
        cpu_limit_cores:
          anyOf:
          - type: number
            minimum: 0
          - type: 'null'
          default: null
        throttled_fraction:
          anyOf:
          - type: number
            minimum: 0
            maximum: 1
          - type: 'null'
          default: null
        started_at:
          anyOf:
          - type: number
            minimum: 0
          - type: 'null'
          default: null
      required:
      - namespace
      - workload
      - pod
      - container
    PackedSamples:
      title: PackedSamples
      description: Many samples as columns, which bulk publishers send because they
        decode much faster than rows.
      type: object
      properties:
        sources:
          type: array
          items:
            type: array
            minItems: 5
            maxItems: 5
            prefixItems:
            - type: string
              maxLength: 512
              minLength: 1
            - type: string
              maxLength: 512
              minLength: 1
            - type: string
              maxLength: 512
              minLength: 1
            - type: string
              maxLength: 512
              minLength: 1
            - type: string
              maxLength: 512
              minLength: 1
            items: false
        source:
          type: string
          contentEncoding: base64
        values:
          type: object
          additionalProperties:
            type: string
            contentEncoding: base64
      required:
      - sources
      - source
      - values
    Rejected:
      title: Rejected
      description: An event, or some of its rows, that a worker refused.
      type: object
      properties:
        subject:
          type: string
        sequence:
          type: integer
        reason:
          type: string
        body:
          type: string
          default: ''
      required:
      - subject
      - sequence
      - reason
    AdviceRequest:
      title: AdviceRequest
      description: Asks for a fresh round, or with `page` for the next page of one.
      type: object
      properties:
        clusters:
          type: array
          items:
            type: string
          default: []
        namespaces:
          type: array
          items:
            type: string
          default: []
        workloads:
          type: array
          items:
            type: string
          default: []
        profile:
          anyOf:
          - enum:
            - lean
            - safe
          - type: 'null'
          default: null
        with_days:
          type: boolean
          default: false
        resize_interval_s:
          type: number
          exclusiveMinimum: 0
          default: 86400
        selector:
          type: string
          default: ''
        min_change_percent:
          type: number
          minimum: 0
          default: 0
        page:
          type: string
          default: ''
      required: []
    AdvicePage:
      title: AdvicePage
      description: One page of one round.
      type: object
      properties:
        recommendations:
          type: array
          items:
            $ref: '#/components/schemas/Advice'
        as_of:
          type: number
        problems:
          type: object
          additionalProperties:
            type: string
          default: {}
        next_page:
          type: string
          default: ''
      required:
      - recommendations
      - as_of
    Advice:
      title: Advice
      description: The proposed requests of one container. They are null where none
        is proposed.
      type: object
      properties:
        cluster:
          type: string
        namespace:
          type: string
        kind:
          type: string
        workload:
          type: string
        container:
          type: string
        cpu_cores:
          anyOf:
          - type: number
          - type: 'null'
        memory_bytes:
          anyOf:
          - type: integer
          - type: 'null'
        samples:
          type: integer
        reasons:
          type: array
          items:
            type: string
        vetted:
          type: boolean
        applicable:
          type: boolean
          default: true
        findings:
          type: array
          items:
            $ref: '#/components/schemas/Finding'
          default: []
        risks:
          type: array
          items:
            enum:
            - cpu
            - memory
            - oom
            - throttled
          default: []
        replicas:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        requests:
          $ref: '#/components/schemas/Amounts'
          default: {}
        limits:
          $ref: '#/components/schemas/Amounts'
          default: {}
        proposed_limits:
          $ref: '#/components/schemas/Amounts'
          default: {}
        lowest_limits:
          $ref: '#/components/schemas/Amounts'
          default: {}
        needed:
          $ref: '#/components/schemas/Amounts'
          default: {}
        cpu_bounds:
          anyOf:
          - type: array
            minItems: 2
            maxItems: 2
            prefixItems:
            - type: number
            - type: number
            items: false
          - type: 'null'
          default: null
        memory_bounds:
          anyOf:
          - type: array
            minItems: 2
            maxItems: 2
            prefixItems:
            - type: integer
            - type: integer
            items: false
          - type: 'null'
          default: null
        startup_cpu_cores:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        throttled_fraction:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        injected:
          type: boolean
          default: false
        hpa:
          type: array
          items:
            $ref: '#/components/schemas/HpaAdvice'
          default: []
        days_covered:
          type: number
          default: 0
        newest_sample:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        days:
          type: array
          items:
            $ref: '#/components/schemas/Day'
          default: []
      required:
      - cluster
      - namespace
      - kind
      - workload
      - container
      - cpu_cores
      - memory_bytes
      - samples
      - reasons
      - vetted
    Finding:
      title: Finding
      description: Something that capped, held back or qualifies the advice. It becomes
        a condition of the Recommendation.
      type: object
      properties:
        type:
          type: string
        message:
          type: string
      required:
      - type
      - message
    Amounts:
      title: Amounts
      description: CPU and memory. Null is unset or unknown, never zero.
      type: object
      properties:
        cpu_cores:
          anyOf:
          - type: number
          - type: 'null'
          default: null
        memory_bytes:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
      required: []
    HpaAdvice:
      title: HpaAdvice
      description: A request and a utilisation target that must change together.
      type: object
      properties:
        name:
          type: string
        resource:
          type: string
        current_target_percent:
          type: integer
        proposed_target_percent:
          type: integer
        paired_request:
          type: number
        replicas_now:
          type: integer
        replicas_if_request_alone:
          type: integer
      required:
      - name
      - resource
      - current_target_percent
      - proposed_target_percent
      - paired_request
      - replicas_now
      - replicas_if_request_alone
    EstimateRequest:
      title: EstimateRequest
      description: Asks how many replicas fit. It holds nothing.
      type: object
      properties:
        workload: {}
        namespace:
          type: string
          default: ''
        clusters:
          type: array
          items:
            type: string
          default: []
        top:
          type: integer
          minimum: 0
          maximum: 1000000
          default: 0
        weights:
          type: object
          additionalProperties:
            type: integer
          default: {}
        estimator:
          enum:
          - accurate
          - general
          default: accurate
        replicas:
          anyOf:
          - type: integer
            minimum: 0
            maximum: 1000000
          - type: 'null'
          default: null
        min_available:
          anyOf:
          - type: integer
            minimum: 0
            maximum: 1000000
          - type: 'null'
          default: null
        divide:
          enum:
          - aggregated
          - duplicated
          - dynamic
          - static
          default: dynamic
        cluster_weights:
          type: object
          additionalProperties:
            type: integer
            minimum: 0
            maximum: 1000000
          default: {}
        fresh:
          type: boolean
          default: false
      required:
      - workload
    PlaceRequest:
      title: PlaceRequest
      description: Asks for room, which is held until the pods appear or the hold
        expires.
      type: object
      properties:
        workload: {}
        namespace:
          type: string
          default: ''
        clusters:
          type: array
          items:
            type: string
          default: []
        top:
          type: integer
          minimum: 0
          maximum: 1000000
          default: 0
        weights:
          type: object
          additionalProperties:
            type: integer
          default: {}
        estimator:
          enum:
          - accurate
          - general
          default: accurate
        replicas:
          type: integer
          minimum: 0
          maximum: 1000000
        min_available:
          anyOf:
          - type: integer
            minimum: 0
            maximum: 1000000
          - type: 'null'
          default: null
        divide:
          enum:
          - aggregated
          - duplicated
          - dynamic
          - static
          default: dynamic
        cluster_weights:
          type: object
          additionalProperties:
            type: integer
            minimum: 0
            maximum: 1000000
          default: {}
        fresh:
          type: boolean
          default: false
        id:
          type: string
          maxLength: 512
          default: ''
        hold_seconds:
          anyOf:
          - type: number
            exclusiveMinimum: 0
            maximum: 3600
          - type: 'null'
          default: null
      required:
      - workload
      - replicas
    FitAnswer:
      title: FitAnswer
      type: object
      properties:
        replicas:
          type: integer
        limited_by:
          type: array
          items:
            type: string
        clusters:
          type: array
          items:
            $ref: '#/components/schemas/ClusterFit'
        nodes:
          type: array
          items:
            $ref: '#/components/schemas/NodeFit'
        replicas_after_release:
          type: integer
          default: 0
        upper_bound:
          type: boolean
          default: false
        not_modelled:
          type: array
          items:
            type: string
          default: []
        order_dependent:
          type: boolean
          default: false
        workloads:
          type: array
          items:
            $ref: '#/components/schemas/Member'
          default: []
        requested:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        granted:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
        assigned:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        placements:
          type: array
          items:
            $ref: '#/components/schemas/Placement'
          default: []
        id:
          type: string
          default: ''
        expires_at:
          anyOf:
          - type: number
          - type: 'null'
          default: null
      required:
      - replicas
      - limited_by
      - clusters
      - nodes
    ClusterFit:
      title: ClusterFit
      type: object
      properties:
        name:
          type: string
        replicas:
          anyOf:
          - type: integer
          - type: 'null'
        state:
          enum:
          - fresh
          - stale
          - unknown
          default: fresh
        estimator:
          enum:
          - accurate
          - general
          default: accurate
        share:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        assigned:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        replicas_after_release:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
        limited_by:
          type: array
          items:
            type: string
          default: []
        shortages:
          type: array
          items:
            $ref: '#/components/schemas/Shortage'
          default: []
        pending:
          $ref: '#/components/schemas/Pending'
          default:
            pods: 0
            cpu_cores: 0
            memory_bytes: 0
        held:
          type: integer
          default: 0
        order_dependent:
          type: boolean
          default: false
        not_modelled:
          type: array
          items:
            type: string
          default: []
        notes:
          type: array
          items:
            type: string
          default: []
      required:
      - name
      - replicas
    Shortage:
      title: Shortage
      description: One thing that stops further replicas, and on how many nodes.
      type: object
      properties:
        cause:
          type: string
        nodes:
          type: integer
        message:
          type: string
      required:
      - cause
      - nodes
      - message
    Pending:
      title: Pending
      description: Pods that wait for a node, and so compete for the same room.
      type: object
      properties:
        pods:
          type: integer
          default: 0
        cpu_cores:
          type: number
          default: 0
        memory_bytes:
          type: integer
          default: 0
      required: []
    NodeFit:
      title: NodeFit
      type: object
      properties:
        cluster:
          type: string
        name:
          type: string
        feasible:
          type: boolean
        replicas:
          type: integer
        score:
          type: integer
        scores:
          type: object
          additionalProperties:
            type: integer
        shares:
          type: object
          additionalProperties:
            type: integer
        reasons:
          type: array
          items:
            type: string
        limited_by:
          type: array
          items:
            type: string
        assigned:
          type: integer
          default: 0
      required:
      - cluster
      - name
      - feasible
      - replicas
      - score
      - scores
      - shares
      - reasons
      - limited_by
    Member:
      title: Member
      description: One workload of a set.
      type: object
      properties:
        workload:
          type: string
        replicas_per_set:
          type: integer
        replicas_alone:
          type: integer
      required:
      - workload
      - replicas_per_set
      - replicas_alone
    Placement:
      title: Placement
      type: object
      properties:
        cluster:
          type: string
        node:
          type: string
        workload:
          type: string
        replicas:
          type: integer
      required:
      - cluster
      - node
      - workload
      - replicas
    PlanRequest:
      title: PlanRequest
      description: Asks for a plan, or with `page` for its next page. Workloads that
        the filters leave out keep today's size.
      type: object
      properties:
        clusters:
          type: array
          items:
            type: string
          default: []
        namespaces:
          type: array
          items:
            type: string
          default: []
        workloads:
          type: array
          items:
            type: string
          default: []
        profile:
          anyOf:
          - enum:
            - lean
            - safe
          - type: 'null'
          default: null
        with_days:
          type: boolean
          default: false
        resize_interval_s:
          type: number
          exclusiveMinimum: 0
          default: 86400
        selector:
          type: string
          default: ''
        min_change_percent:
          type: number
          default: 0
        headroom_percent:
          type: number
          minimum: 0
          maximum: 90
          default: 0
        prices:
          type: object
          additionalProperties:
            type: number
            minimum: 0
            maximum: 1000000000.0
          default: {}
        drain_only:
          type: boolean
          default: false
        evict_local_storage:
          type: boolean
          default: false
        page:
          type: string
          default: ''
      required: []
    Plan:
      title: Plan
      description: Over the bus, each list continues on the next page.
      type: object
      properties:
        clusters:
          type: array
          items:
            $ref: '#/components/schemas/ClusterPlan'
        removable_nodes:
          type: array
          items:
            $ref: '#/components/schemas/PlannedNode'
        removable_today:
          type: array
          items:
            $ref: '#/components/schemas/PlannedNode'
        added_nodes:
          type: array
          items:
            $ref: '#/components/schemas/PlannedNode'
        kept_nodes:
          type: array
          items:
            $ref: '#/components/schemas/PlannedNode'
        moves:
          type: array
          items:
            $ref: '#/components/schemas/Move'
        unplaced:
          type: array
          items:
            $ref: '#/components/schemas/Unplaced'
        as_of:
          type: number
        problems:
          type: object
          additionalProperties:
            type: string
          default: {}
        next_page:
          type: string
          default: ''
      required:
      - clusters
      - removable_nodes
      - removable_today
      - added_nodes
      - kept_nodes
      - moves
      - unplaced
      - as_of
    ClusterPlan:
      title: ClusterPlan
      type: object
      properties:
        name:
          type: string
        summary:
          type: array
          items:
            type: string
        nodes:
          type: integer
        removable:
          type: integer
        removable_today:
          type: integer
        added:
          type: integer
        moves:
          type: integer
        resized_pods:
          type: integer
        requests_cut:
          $ref: '#/components/schemas/Load'
        requests_raised:
          $ref: '#/components/schemas/Load'
        requested_before:
          $ref: '#/components/schemas/Load'
        requested_after:
          $ref: '#/components/schemas/Load'
        allocatable_before:
          $ref: '#/components/schemas/Load'
        allocatable_after:
          $ref: '#/components/schemas/Load'
        pinned_nodes:
          type: object
          additionalProperties:
            type: integer
        limited_by:
          type: array
          items:
            type: string
        saving_per_hour:
          anyOf:
          - type: number
          - type: 'null'
        saving_today_per_hour:
          anyOf:
          - type: number
          - type: 'null'
        notes:
          type: array
          items:
            type: string
          default: []
      required:
      - name
      - summary
      - nodes
      - removable
      - removable_today
      - added
      - moves
      - resized_pods
      - requests_cut
      - requests_raised
      - requested_before
      - requested_after
      - allocatable_before
      - allocatable_after
      - pinned_nodes
      - limited_by
      - saving_per_hour
      - saving_today_per_hour
    Load:
      title: Load
      type: object
      properties:
        cpu_cores:
          type: number
          default: 0
        memory_bytes:
          type: integer
          default: 0
        pods:
          type: integer
          default: 0
      required: []
    PlannedNode:
      title: PlannedNode
      type: object
      properties:
        cluster:
          type: string
        name:
          type: string
        outcome:
          enum:
          - add
          - keep
          - remove
        instance_type:
          type: string
        allocatable:
          $ref: '#/components/schemas/Load'
        before:
          $ref: '#/components/schemas/Load'
        after:
          $ref: '#/components/schemas/Load'
        price_per_hour:
          anyOf:
          - type: number
          - type: 'null'
        reasons:
          type: array
          items:
            type: string
          default: []
        like:
          type: string
          default: ''
      required:
      - cluster
      - name
      - outcome
      - instance_type
      - allocatable
      - before
      - after
      - price_per_hour
    Move:
      title: Move
      type: object
      properties:
        cluster:
          type: string
        namespace:
          type: string
        pod:
          type: string
        from_node:
          type: string
        to_node:
          type: string
      required:
      - cluster
      - namespace
      - pod
      - from_node
      - to_node
    Unplaced:
      title: Unplaced
      description: A pod for which the plan has no room, even on a new node.
      type: object
      properties:
        cluster:
          type: string
        namespace:
          type: string
        pod:
          type: string
        reason:
          type: string
      required:
      - cluster
      - namespace
      - pod
      - reason
    Grants:
      title: Grants
      description: Everything that one node's agent may do. It replaces the node's
        earlier grants.
      type: object
      properties:
        cluster:
          type: string
        node:
          type: string
        expires_at:
          type: number
          minimum: 0
          maximum: 1000000000000.0
        pods:
          type: array
          items:
            $ref: '#/components/schemas/PodGrant'
          default: []
        threshold_percent:
          type: integer
          minimum: 0
          maximum: 100
          default: 50
        outside_pool:
          type: array
          items:
            type: string
          default: []
        reserved_millicores:
          type: integer
          minimum: 0
          maximum: 9007199254740992
          default: 0
        problems:
          type: array
          items:
            type: string
          default: []
      required:
      - cluster
      - node
      - expires_at
    PodGrant:
      title: PodGrant
      description: How far a pod's containers may burst. With both percentages at
        their defaults the pod is only observed.
      type: object
      properties:
        namespace:
          type: string
        name:
          type: string
        uid:
          type: string
        containers:
          type: array
          items:
            $ref: '#/components/schemas/LimitedContainer'
        quota_percent:
          type: integer
          minimum: 100
          maximum: 1000000
          default: 100
        kernel_burst_percent:
          type: integer
          minimum: 0
          maximum: 10000
          default: 0
        bucket_seconds:
          type: integer
          minimum: -1
          maximum: 1000000000
          default: 10
        reason:
          type: string
          default: ''
      required:
      - namespace
      - name
      - uid
      - containers
    LimitedContainer:
      title: LimitedContainer
      description: A running container that has a CPU limit.
      type: object
      properties:
        name:
          type: string
        id:
          type: string
        limit_millicores:
          type: integer
          minimum: 1
          maximum: 10000000
      required:
      - name
      - id
      - limit_millicores
    GrantsRequest:
      title: GrantsRequest
      description: An agent asks for its node's current grants. The subject names
        the node.
      type: object
      properties: {}
      required: []
    ThrottlingReport:
      title: ThrottlingReport
      description: What one node's agent did and saw. The subject names the node.
      type: object
      properties:
        containers:
          type: array
          items:
            $ref: '#/components/schemas/ContainerReport'
        guard:
          type: string
          default: ''
      required:
      - containers
    ContainerReport:
      title: ContainerReport
      description: One container since the previous report. The counters are unknown
        where `seconds` is 0.
      type: object
      properties:
        namespace:
          type: string
        pod:
          type: string
        container:
          type: string
        limit_millicores:
          type: integer
          minimum: 1
          maximum: 10000000
        state:
          enum:
          - applied
          - conflict
          - dry_run
          - failed
          - not_found
          - observed
          - unsupported
          - withheld
        detail:
          type: string
          default: ''
        seconds:
          type: number
          minimum: 0
          maximum: 1000000000000.0
          default: 0
        cpu_seconds:
          type: number
          minimum: 0
          maximum: 1000000000000.0
          default: 0
        borrowed_cpu_seconds:
          type: number
          minimum: 0
          maximum: 1000000000000.0
          default: 0
        periods:
          type: integer
          minimum: 0
          maximum: 9007199254740992
          default: 0
        throttled_periods:
          type: integer
          minimum: 0
          maximum: 9007199254740992
          default: 0
      required:
      - namespace
      - pod
      - container
      - limit_millicores
      - state
    BurstVerdicts:
      title: BurstVerdicts
      description: One node's verdicts. They replace its earlier ones.
      type: object
      properties:
        cluster:
          type: string
        node:
          type: string
        expires_at:
          type: number
        verdicts:
          type: array
          items:
            $ref: '#/components/schemas/BurstVerdict'
          default: []
        troubles:
          type: array
          items:
            $ref: '#/components/schemas/ContainerReport'
          default: []
      required:
      - cluster
      - node
      - expires_at
    BurstVerdict:
      title: BurstVerdict
      description: One container of one pod that its limit holds back, or would without
        its grant.
      type: object
      properties:
        namespace:
          type: string
        kind:
          type: string
        workload:
          type: string
        pod:
          type: string
        container:
          type: string
        verdict:
          enum:
          - burst_helps
          - needs_higher_limit
        reason:
          type: string
        limit_cores:
          type: number
        mean_cores:
          type: number
        throttled_fraction:
          type: number
        bursting:
          type: boolean
          default: false
      required:
      - namespace
      - kind
      - workload
      - pod
      - container
      - verdict
      - reason
      - limit_cores
      - mean_cores
      - throttled_fraction
    WorkerStatus:
      title: WorkerStatus
      description: A central worker's lease on its share of the work, renewed each
        second.
      type: object
      properties:
        role:
          type: string
        id:
          type: string
        ready:
          type: boolean
          default: false
        partitions:
          type: array
          items:
            type: integer
          default: []
        lag:
          type: object
          additionalProperties:
            type: integer
          default: {}
        lost:
          type: integer
          default: 0
        clusters:
          type: array
          items:
            $ref: '#/components/schemas/ClusterState'
          default: []
        problems:
          type: array
          items:
            type: string
          default: []
        peers:
          type: array
          items:
            type: string
          default: []
        roll_call:
          type: boolean
          default: false
        leaving:
          type: boolean
          default: false
      required:
      - role
      - id
    ClusterState:
      title: ClusterState
      type: object
      properties:
        name:
          type: string
        freshness:
          enum:
          - fresh
          - listing
          - stale
          - static
        last_heard:
          type: number
      required:
      - name
      - freshness
      - last_heard
    SizesRequest:
      title: SizesRequest
      description: Asks the owner of one partition for its sizes, once it has read
        the usage log up to `position`.
      type: object
      properties:
        filter:
          $ref: '#/components/schemas/SeriesFilter'
          default: {}
        position:
          type: integer
          default: 0
        log:
          type: string
          default: ''
      required: []
    SeriesFilter:
      title: SeriesFilter
      description: An empty list allows everything.
      type: object
      properties:
        clusters:
          type: array
          items:
            type: string
          default: []
        namespaces:
          type: array
          items:
            type: string
          default: []
        workloads:
          type: array
          items:
            type: string
          default: []
        profile:
          anyOf:
          - enum:
            - lean
            - safe
          - type: 'null'
          default: null
        with_days:
          type: boolean
          default: false
        resize_interval_s:
          type: number
          exclusiveMinimum: 0
          default: 86400
      required: []
    LeaseRequest:
      title: LeaseRequest
      description: A watcher asks to become, or to stay, the active one of its cluster.
      type: object
      properties:
        holder:
          type: string
        cluster_uid:
          type: string
        release:
          type: boolean
          default: false
        memo:
          type: string
          default: ''
      required:
      - holder
      - cluster_uid
    LeaseReply:
      title: LeaseReply
      type: object
      properties:
        holder:
          type: string
        epoch:
          type: integer
        memo:
          type: string
          default: ''
      required:
      - holder
      - epoch
    BacklogRequest:
      title: BacklogRequest
      description: Asks how much of the usage log no checkpoint covers yet.
      type: object
      properties: {}
      required: []
    Backlog:
      title: Backlog
      type: object
      properties:
        unsaved_bytes:
          type: integer
        cap_bytes:
          type: integer
        saved_position:
          type: integer
      required:
      - unsaved_bytes
      - cap_bytes
      - saved_position
    Tick:
      title: Tick
      description: Brings the workers of a replay to one moment of the recording.
      type: object
      properties:
        time:
          type: number
        objects_position:
          type: integer
      required:
      - time
      - objects_position
    ErrorReply:
      title: ErrorReply
      description: The answer to a request that is invalid (400), failed (500) or
        should be tried again (503).
      type: object
      properties:
        error:
          type: string
        code:
          type: integer
      required:
      - error
      - code
