$schema: "https://json-schema.org/draft/2020-12/schema"
description: Set sizes on real tables.
type: object
required: [efficiency]
properties:
  efficiency:
    type: object
    additionalProperties: false
    required: [tables, sizes, test_rows, large]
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
            # With fewer, the split methods have too few calibration rows for the level.
            n: {type: integer, minimum: 50}
            splits: {type: integer, minimum: 1}
      test_rows: &rows {type: integer, minimum: 20}
      large:
        type: object
        additionalProperties: false
        required: [tables, sizes, test_rows]
        properties: {tables: *tables, sizes: *sizes, test_rows: *rows}
