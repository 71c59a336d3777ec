$schema: "https://json-schema.org/draft/2020-12/schema"
description: Columns of text.
type: object
required: [text]
properties:
  text:
    type: object
    additionalProperties: false
    required: [cases]
    properties:
      cases:
        type: array
        minItems: 1
        items:
          type: object
          additionalProperties: false
          required: [table, n, splits, test_rows]
          properties:
            table: {type: string}
            # A recipe takes 50 components, so the texts must have that many words between them.
            n: {type: integer, minimum: 60}
            splits: {type: integer, minimum: 1}
            test_rows: {type: integer, minimum: 20}
