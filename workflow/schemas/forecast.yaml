$schema: "https://json-schema.org/draft/2020-12/schema"
description: Forecasts beside Chronos-Bolt and ETS.
type: object
required: [forecast]
properties:
  forecast:
    type: object
    additionalProperties: false
    required: [sets, most_series, timed_series, singles, origins, cases, draws]
    properties:
      sets: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
      most_series: {type: [integer, "null"], minimum: 1}
      timed_series: {type: integer, minimum: 1, maximum: 1428}
      singles: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
      # The catalogue leaves each series enough history for six.
      origins: {type: integer, minimum: 1, maximum: 6}
      cases: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
      draws: {type: integer, minimum: 1}
