$schema: "https://json-schema.org/draft/2020-12/schema"
description: Selection, probabilities and the drift monitor, beside their peers.
type: object
required: [decisions]
properties:
  decisions:
    type: object
    additionalProperties: false
    required: [tables, sizes, test_rows, selection, delay]
    properties:
      tables: &tables {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
      sizes: &sizes
        type: array
        minItems: 1
        items:
          type: object
          additionalProperties: false
          required: [n, splits]
          properties:
            n: {type: integer, minimum: 50}
            splits: {type: integer, minimum: 1}
      test_rows: &test_rows {type: integer, minimum: 20}
      selection:
        type: object
        additionalProperties: false
        required: [tables, sizes, test_rows]
        properties: {tables: *tables, sizes: *sizes, test_rows: *test_rows}
      delay:
        type: object
        additionalProperties: false
        required: [streams, calm_rows, changed_rows]
        properties:
          streams: {type: integer, minimum: 1}
          calm_rows: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 1}}
          changed_rows: {type: integer, minimum: 1}
