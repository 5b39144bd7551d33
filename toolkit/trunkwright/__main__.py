"""Lets `python -m trunkwright` run the command."""

from trunkwright._cli import main

raise SystemExit(main())
