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
      sets:
        description: The sets of M3 and Tourism. Each gets one forecaster.
        type: array
        minItems: 1
        uniqueItems: true
        items: {type: string}
      most_series:
        description: Run only a seeded sample of so many series from each set, which is then not compared with the published loss.
        type: [integer, "null"]
        minimum: 1
      timed_series:
        description: How many of M3's monthly series automatic ETS is timed on. With fewer than all, its time is an estimate.
        type: integer
        minimum: 1
        maximum: 1428
      singles:
        description: The single series that are forecast beside automatic ETS.
        type: array
        minItems: 1
        uniqueItems: true
        items: {type: string}
      origins:
        description: From how many of its origins each single series is forecast, counted from the last.
        type: integer
        minimum: 1
        # The catalogue leaves each series enough history for six.
        maximum: 6
      cases:
        description: The tables that the forecaster gets with no options.
        type: array
        minItems: 1
        uniqueItems: true
        items: {type: string}
      draws:
        description: How often each case is run, with a new seed and, if it is made up, new noise.
        type: integer
        minimum: 1
