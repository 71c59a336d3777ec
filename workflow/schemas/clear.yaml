$schema: "https://json-schema.org/draft/2020-12/schema"
description: Interval widths beside CLEAR.
type: object
required: [clear]
properties:
  clear:
    type: object
    additionalProperties: false
    required: [tables, splits]
    properties:
      tables: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
      # CLEAR published ten.
      splits: {type: integer, minimum: 1, maximum: 10}
