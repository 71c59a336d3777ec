$schema: "https://json-schema.org/draft/2020-12/schema"
description: The measures, and the experiments on time and on B′.
type: object
required: [measures, timing, parallel, bootstrap]
properties:
  measures:
    type: object
    # Names become parts of file names.
    propertyNames: {pattern: "^[A-Za-z0-9_]+$"}
    additionalProperties:
      type: object
      required: [type]
      properties:
        type: {enum: [knn, simplified_knn, kde, lssvm, bootstrap, knn_residual, ridge_residual]}
      allOf:
        - if: {required: [type], properties: {type: {enum: [knn, simplified_knn, knn_residual]}}}
          then:
            additionalProperties: false
            properties:
              type: true
              k: &count {type: integer, minimum: 1}
              metric: {type: string}
        - if: {required: [type], properties: {type: {enum: [kde]}}}
          then:
            additionalProperties: false
            properties:
              type: true
              bandwidth: &positive {type: number, exclusiveMinimum: 0}
        - if: {required: [type], properties: {type: {enum: [lssvm, ridge_residual]}}}
          then:
            additionalProperties: false
            properties:
              type: true
              rho: *positive
              fit_intercept: {type: boolean}
              kernel: {type: string}
              gamma: {type: [number, "null"], exclusiveMinimum: 0}
        - if: {required: [type], properties: {type: {enum: [bootstrap]}}}
          then:
            additionalProperties: false
            properties:
              type: true
              n_estimators: *count

  timing:
    type: object
    additionalProperties: false
    required:
      - measures
      - sizes
      - features
      - test_points
      - repetitions
      - training_budget_seconds
      - prediction_budget_seconds
      - enough_seconds
    properties:
      measures: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
      sizes: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 4}}
      # make_classification needs two informative and two redundant features.
      features: {type: integer, minimum: 4}
      test_points: *count
      repetitions: *count
      training_budget_seconds: &seconds {type: number, exclusiveMinimum: 0, maximum: 10000000}
      prediction_budget_seconds: *seconds
      enough_seconds: *seconds

  parallel:
    type: object
    additionalProperties: false
    required:
      - measures
      - examples
      - large_measures
      - large_examples
      - budget_seconds
      - large_budget_seconds
      - training_budget_seconds
    properties:
      measures: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
      examples: {type: integer, minimum: 10}
      large_measures: {type: array, uniqueItems: true, items: {type: string}}
      large_examples: {type: integer, minimum: 10}
      budget_seconds: *seconds
      large_budget_seconds: *seconds
      training_budget_seconds: *seconds

  bootstrap:
    type: object
    additionalProperties: false
    required: [ensemble_sizes, sizes, repetitions]
    properties:
      ensemble_sizes: {type: array, minItems: 1, uniqueItems: true, items: *count}
      sizes: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 2}}
      repetitions: *count
