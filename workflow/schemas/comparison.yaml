$schema: "https://json-schema.org/draft/2020-12/schema"
description: The data sets, and the comparison of full CP with ICP on them.
type: object
required: [datasets, comparison]
properties:
  datasets:
    type: object
    # Names become parts of file names.
    propertyNames: {type: string, pattern: "^\\w[\\w-]*$"}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        builtin: {enum: [digits, mnist, diabetes]}
        file: &text {type: string, minLength: 1}
        test_file: *text
        target: *text
        task: {enum: [classification, regression]}
        ignore: &columns {type: array, items: *text}
        use: *columns
        category: *columns
        number: *columns
        names: *columns
        drop_unlabelled: {type: boolean}
        gap: {type: array, items: {type: [string, number]}}
        dates: {enum: [dmy, mdy, ymd]}
        decimal: {enum: [".", ","]}
        sheet: *text
        encoding: *text
        test_size: &share {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
        shuffle: {type: boolean}
        scaling: {enum: [none, standard, minmax]}
        shards: &shards {type: integer, minimum: 1, maximum: 1000}
        measures: &names {type: array, uniqueItems: true, items: {type: string}}
        most_rows: {type: object, additionalProperties: {type: integer, minimum: 1}}
      dependentRequired:
        file: [target]
        test_file: [file]
        target: [file]
        task: [file]
        ignore: [file]
        use: [file]
        category: [file]
        number: [file]
        names: [file]
        drop_unlabelled: [file]
        gap: [file]
        dates: [file]
        decimal: [file]
        sheet: [file]
        encoding: [file]
  comparison:
    type: object
    additionalProperties: false
    properties:
      skip: *names
      measures: *names
      confidence_level: *share
      calibration_size: *share
      shards: *shards
      refit_budget: {type: number, minimum: 0}
      standard_budget_seconds: &seconds {type: number, exclusiveMinimum: 0}
      enough_seconds: *seconds
