# yaml-language-server: $schema=./trunkwright.schema.json#/definitions/rules
# A pull request needs one rule that covers all its files and whose terms it meets.
# `trunkwright owners PATH...` shows which rules cover some paths.
- name: Maintainers
  # * stops at a slash and ** does not; a folder covers what is in it; - excludes.
  patterns:
    - "*"
  # One approval is enough. List logins, org/team, or `any writer`.
  approved_by:
    - any writer
  # Every check must pass. These, by a part of their name, must also have reported.
  mandatory_checks_name:
    - "CI"
    - "Lint"
    - "Matrix / gate"
