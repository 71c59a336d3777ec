$schema: "https://json-schema.org/draft/2020-12/schema"
description: The measures. Their types and parameters are those of `exactcp.measures.MEASURES`.
type: object
required: [measures]
properties:
  measures:
    type: object
    # Names become parts of file names.
    propertyNames: {type: string, pattern: "^[A-Za-z0-9_]+$"}
    additionalProperties:
      type: object
      required: [type]
      properties:
        type: {type: string}
