$schema: "https://json-schema.org/draft/2020-12/schema"
description: The experiments on time.
type: object
required: [timing, parallel]
properties:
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
      test_points: &count {type: integer, minimum: 1}
      repetitions: *count
      alone: {type: boolean}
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
