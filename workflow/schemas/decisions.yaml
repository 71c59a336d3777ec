$schema: "https://json-schema.org/draft/2020-12/schema"
description: Probabilities and the drift monitor, beside their peers.
type: object
required: [decisions]
properties:
  decisions:
    type: object
    additionalProperties: false
    required: [tables, sizes, test_rows, delay]
    properties:
      tables: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
      sizes:
        type: array
        minItems: 1
        items:
          type: object
          additionalProperties: false
          required: [n, splits]
          properties:
            n: {type: integer, minimum: 50}
            splits: {type: integer, minimum: 1}
      test_rows: {type: integer, minimum: 20}
      delay:
        type: object
        additionalProperties: false
        required: [streams, calm_rows, changed_rows]
        properties:
          streams: {type: integer, minimum: 1}
          calm_rows: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 1}}
          changed_rows: {type: integer, minimum: 1}
