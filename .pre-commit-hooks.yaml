- id: trunkwright-api
  name: trunkwright api
  description: Checks that __all__ lists what is public, and fixes what is safe to fix.
  entry: trunkwright api --fix
  language: python
  types_or: [python, pyi]
  # A change in one module can be a finding in another, and tests are no API.
  pass_filenames: false
