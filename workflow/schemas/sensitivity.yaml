$schema: "https://json-schema.org/draft/2020-12/schema"
description: The study of how layouts and conformal prediction depend on k.
type: object
required: [sensitivity]
properties:
  sensitivity:
    type: object
    additionalProperties: false
    required:
      [datasets, modes, repeats, largest_k, segments, deltas, layout_ks, epochs, conformal_test_rows, sources]
    properties:
      datasets: {type: array, uniqueItems: true, items: {type: string}}
      modes: {type: array, uniqueItems: true, minItems: 1, items: {enum: [published, corrected]}}
      repeats: &count {type: integer, minimum: 1}
      largest_k: {type: integer, minimum: 3}
      segments: *count
      deltas: {type: array, uniqueItems: true, minItems: 1, items: *count}
      layout_ks: {type: array, uniqueItems: true, minItems: 1, items: {type: integer, minimum: 2}}
      epochs: *count
      conformal_test_rows: *count
      sources:
        type: object
        # Names become parts of file names, and must not read as numbers.
        propertyNames: {type: string, pattern: "^[A-Za-z][A-Za-z0-9_-]*$"}
        additionalProperties:
          type: object
          additionalProperties: false
          properties:
            builtin: {enum: [iris, wine, diabetes]}
            url: {type: string, pattern: "^https?://.+/[^/]+$"}
            sha256: {type: [string, "null"], pattern: "^[0-9a-f]{64}$"}
            separator: {enum: [comma, tab, whitespace]}
            header: {type: boolean}
            skip_columns: {type: array, items: {type: integer}}
            file: {type: string, minLength: 1}
            ignore: &columns {type: array, items: {type: string}}
            use: *columns
            names: *columns
            decimal: {enum: [".", ","]}
            sheet: {type: string}
            encoding: {type: string}
            optional: {type: boolean}
            shape: {type: array, minItems: 2, maxItems: 2, items: *count}
          dependentRequired:
            url: [sha256]
            sha256: [url]
            separator: [url]
            header: [url]
            skip_columns: [url]
            ignore: [file]
            use: [file]
            names: [file]
            decimal: [file]
            sheet: [file]
            encoding: [file]
            optional: [file]
