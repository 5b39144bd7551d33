<<schema_line>>
# A pull request needs a rule that covers its files and whose terms it meets.
# `trunkwright owners PATH...` shows which rules cover some paths.
- name: Maintainers
  # * stops at a slash and ** does not; a folder covers what is in it; - excludes.
  patterns:
    - "*"
  # List logins, org/team, or `any writer`.
  approved_by:
    - any writer
  # One approval is enough, unless you ask for more.
  # approvals: 2
  # Every check must pass. These, by a part of their name, must also have reported.
  # A workflow is not waited for where its `paths` or `branches` filter skips it.
  mandatory_checks_name:<<checks>>
