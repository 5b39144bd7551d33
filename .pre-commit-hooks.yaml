- id: trunkwright-api
  name: trunkwright api
  description: Checks that __all__ lists what is public, and fixes what is safe to fix.
  entry: trunkwright api --fix
  language: python
  types_or: [python, pyi]
  # One process sees all the files, since a change in one can be a finding in another.
  require_serial: true
