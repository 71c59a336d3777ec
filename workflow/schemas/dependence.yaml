$schema: "https://json-schema.org/draft/2020-12/schema"
description: Repeats, time and shift.
type: object
required: [dependence]
properties:
  dependence:
    type: object
    additionalProperties: false
    required: [airfoil, series, repeats, steps]
    properties:
      airfoil:
        type: object
        additionalProperties: false
        required: [trials, default_trials]
        properties:
          trials: &count {type: integer, minimum: 1}
          default_trials: *count
      series:
        type: object
        additionalProperties: false
        required: [tables, most_steps]
        properties:
          tables: &tables {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
          most_steps: {type: [integer, "null"], minimum: 1}
      repeats:
        type: object
        additionalProperties: false
        required: [tables, splits, test_rows]
        properties:
          tables: *tables
          splits: *count
          test_rows: *count
      steps:
        type: array
        minItems: 1
        items:
          type: object
          additionalProperties: false
          required: [n, steps]
          properties: {n: *count, steps: *count}
