$schema: "https://json-schema.org/draft/2020-12/schema"
description: Distributions beside foundation models.
type: object
required: [crps]
properties:
  crps:
    type: object
    additionalProperties: false
    required: [tables, rows, splits]
    properties:
      tables: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
      # We hold the published values for these two sizes, which are means over five splits.
      rows: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, enum: [1000, 5000]}}
      splits: {type: integer, minimum: 1, maximum: 5}
