paths:
  .github/workflows/matrix-cuda.yml:
    # GitHub added this key after actionlint 1.7.12 came out.
    ignore: ['unexpected key "cache-mode"']
