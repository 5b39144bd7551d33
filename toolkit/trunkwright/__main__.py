from trunkwright._cli import main

raise SystemExit(main())
