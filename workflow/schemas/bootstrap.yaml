$schema: "https://json-schema.org/draft/2020-12/schema"
description: The simulation of B′.
type: object
required: [bootstrap]
properties:
  bootstrap:
    type: object
    additionalProperties: false
    required: [ensemble_sizes, sizes, repetitions]
    properties:
      ensemble_sizes: {type: array, minItems: 1, uniqueItems: true, items: &count {type: integer, minimum: 1}}
      sizes: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 2}}
      repetitions: *count
