from onnx_symbolics._cli import main

raise SystemExit(main())
