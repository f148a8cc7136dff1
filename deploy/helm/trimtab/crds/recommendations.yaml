apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: recommendations.trimtab.dev
spec:
  group: trimtab.dev
  scope: Namespaced
  names:
    kind: Recommendation
    listKind: RecommendationList
    plural: recommendations
    singular: recommendation
    shortNames: [rec]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Target, type: string, jsonPath: .status.target}
        - {name: Requests, type: string, jsonPath: .status.summary}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="RecommendationProvided")].reason'}
        - {name: Updated, type: date, jsonPath: .status.updateTime}
        - name: Why
          type: string
          priority: 1
          jsonPath: '.status.conditions[?(@.type=="RecommendationProvided")].message'
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: What the containers of a workload, or of a set of pods, should request. It changes no pod.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [target]
              properties:
                target:
                  description: The pods to size, in this object's namespace.
                  type: object
                  required: [type]
                  properties:
                    type:
                      description: Which of the two fields beside it applies.
                      type: string
                      enum: [workload, podSelector]
                    workload:
                      description: A Deployment, StatefulSet, DaemonSet, CronJob, Job, ReplicaSet or custom owner.
                      type: object
                      required: [kind, name]
                      properties:
                        apiVersion: {type: string}
                        kind: {type: string, minLength: 1}
                        name: {type: string, minLength: 1}
                    podSelector:
                      description: Pods with these labels are pooled, whoever owns them.
                      type: object
                      properties:
                        matchLabels:
                          type: object
                          additionalProperties: {type: string}
                        matchExpressions:
                          type: array
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: {type: string}
                              operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                              values:
                                type: array
                                items: {type: string}
                containerPolicies:
                  description: Rules for single containers. The one named "*" covers those that have none.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [containerName]
                  items:
                    type: object
                    properties:
                      containerName: {type: string, default: "*"}
                      mode:
                        description: '"Off" proposes nothing for the container. Quote it: YAML reads a bare Off as false.'
                        type: string
                        enum: [Auto, "Off"]
                      minAllowed:
                        description: The lowest requests to propose.
                        type: object
                        additionalProperties: &quantity
                          x-kubernetes-int-or-string: true
                          pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                      maxAllowed:
                        description: The highest requests to propose.
                        type: object
                        additionalProperties: *quantity
                      controlledResources:
                        description: The resources to size. Default both.
                        type: array
                        items: {type: string, enum: [cpu, memory]}
                      profile:
                        description: How much memory headroom to keep. Default the recommender's own.
                        type: string
                        enum: [safe, lean]
            status:
              type: object
              properties:
                target: {type: string, description: The target in one line.}
                summary: {type: string, description: The proposed requests in one line.}
                updateTime: {type: string, format: date-time, description: When this status last changed.}
                podStatus:
                  type: object
                  properties:
                    containerStatuses:
                      type: array
                      items:
                        type: object
                        properties:
                          containerName: {type: string}
                          resources:
                            description: The proposed requests.
                            type: object
                            additionalProperties: *quantity
                          limits:
                            description: The limits to set with them. One that is left out stays as it is.
                            type: object
                            additionalProperties: *quantity
                          lowerBound:
                            description: Requests below this are too small.
                            type: object
                            additionalProperties: *quantity
                          upperBound:
                            description: Requests above this are wasteful.
                            type: object
                            additionalProperties: *quantity
                          reasons:
                            type: array
                            items: {type: string}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
