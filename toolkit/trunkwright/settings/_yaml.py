"""What PyYAML raises for a faulty file."""

import yaml

# An escape past Unicode, such as "\\UFFFFFFFF", gives a ValueError or an OverflowError.
YAML_FAULTS = (yaml.YAMLError, ValueError, OverflowError, RecursionError)
