$schema: "https://json-schema.org/draft/2020-12/schema"
description: The benchmark.
type: object
required: [benchmark]
properties:
  benchmark:
    type: object
    additionalProperties: false
    properties:
      measures:
        type: array
        uniqueItems: true
        items:
          enum: [knn, simplified_knn, kde, lssvm, knn_regression, ridge_regression, random_forest, forest, forest_residual]
        contains: {const: knn}
      examples: &examples {type: integer, minimum: 500}
      forest_examples: *examples
      online_examples: *examples
      largest_examples: *examples
      sweep_examples: *examples
      update_examples: *examples
      file_examples: *examples
      features: {type: integer, minimum: 10}
      test_rows: {type: integer, minimum: 1}
      embeddings:
        type: object
        additionalProperties: false
        properties:
          examples: *examples
          features: {type: integer, minimum: 2}
          classes: {type: integer, minimum: 2}
          test_rows: {type: integer, minimum: 1}
      large_k: {type: integer, minimum: 2}
      many_classes: {type: integer, minimum: 2}
      auto_examples: {type: array, minItems: 1, items: *examples}
      large_tables:
        type: object
        additionalProperties: false
        properties:
          tables: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
          sizes:
            type: array
            minItems: 1
            items: {type: object, additionalProperties: false, required: [n], properties: {n: {type: integer, minimum: 50}}}
          test_rows: {type: integer, minimum: 1}
          rounds: &rounds {type: integer, minimum: 1, maximum: 50}
      answers:
        type: object
        additionalProperties: false
        properties:
          # A row alone must differ from the one before it, so these have two test rows at least.
          diamonds:
            type: object
            additionalProperties: false
            properties:
              examples: &diamonds {type: integer, minimum: 50, maximum: 50000}
              test_rows: {type: integer, minimum: 2, maximum: 3900}
          ames:
            type: object
            additionalProperties: false
            properties:
              examples: {type: integer, minimum: 50, maximum: 2500}
              test_rows: {type: integer, minimum: 2, maximum: 400}
          threshold:
            type: object
            additionalProperties: false
            properties:
              test_rows: {type: integer, minimum: 2, maximum: 1000}
          probabilities:
            type: object
            additionalProperties: false
            properties:
              examples: {type: integer, minimum: 50}
              test_rows: {type: integer, minimum: 2}
          classes: {type: array, uniqueItems: true, items: {type: integer, minimum: 2}}
      workers:
        type: object
        additionalProperties: false
        properties:
          examples: *diamonds
          test_rows: {type: integer, minimum: 1}
      default:
        type: object
        additionalProperties: false
        properties:
          raw: &raw
            type: object
            additionalProperties: false
            properties:
              examples: {type: integer, minimum: 50, maximum: 2500}
              test_rows: {type: integer, minimum: 1, maximum: 400}
          start: *raw
          many_classes:
            type: object
            additionalProperties: false
            properties:
              examples: {type: integer, minimum: 50}
              classes: {type: integer, minimum: 20}
              test_rows: {type: integer, minimum: 1}
          started: {type: array, uniqueItems: true, items: {enum: [auto_residual, auto]}}
      groups:
        type: object
        additionalProperties: false
        properties:
          examples: *examples
          count: {type: integer, minimum: 2}
          measures:
            type: array
            uniqueItems: true
            items:
              enum: [knn, simplified_knn, kde, lssvm, knn_regression, ridge_regression, random_forest, forest, forest_residual,
                     auto, auto_residual, model, model_residual]
      rounds: *rounds
      enough_seconds: &seconds {type: number, minimum: 0}
      most_seconds: *seconds
      forest_rounds: *rounds
      long_calls:
        type: object
        additionalProperties: false
        properties:
          rounds: *rounds
          most_seconds: *seconds
      growth:
        type: object
        additionalProperties: false
        properties:
          examples: {type: array, minItems: 1, items: *examples}
          features: {type: array, minItems: 1, items: {type: integer, minimum: 2}}
          classes: {type: array, minItems: 1, items: {type: integer, minimum: 2, maximum: 512}}
      # Still accepted, and without effect: the study `efficiency` compares set sizes.
      peer_sizes: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 30, maximum: 342}}
      peer_splits: {type: integer, minimum: 2}
