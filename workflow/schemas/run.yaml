$schema: "https://json-schema.org/draft/2020-12/schema"
description: What holds for the whole run.
type: object
required: [seed, output_dir, downloads]
properties:
  seed: {type: integer, minimum: 0, maximum: 2147483647}
  # Snakemake would read a brace as a wildcard.
  output_dir: {type: string, pattern: "^[^{}]+$"}
  downloads:
    type: object
    additionalProperties: false
    properties:
      required: {type: boolean}
      timeout: {type: number, exclusiveMinimum: 0}
      mnist_mirrors: &mirrors {type: array, items: {type: string, pattern: "^https?://"}}
      clear_mirrors: *mirrors
      pmlb_mirrors: *mirrors
      elec2_mirrors: *mirrors
