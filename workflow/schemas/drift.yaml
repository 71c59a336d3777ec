$schema: "https://json-schema.org/draft/2020-12/schema"
description: The test of exchangeability.
type: object
required: [drift]
properties:
  drift:
    type: object
    additionalProperties: false
    properties:
      datasets: {type: array, uniqueItems: true, items: {type: string}}
      measure: {type: string}
      learnt_rows: {type: integer, minimum: 20}
      training_rows: {type: integer, minimum: 0}
      test_rows: {type: integer, minimum: 1}
