site_name: widemargin
site_description: Fast support vector machines that prove they reached the optimum
strict: true
# With these links the built pages also open straight from the disk.
use_directory_urls: false

exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The default fonts come from another host.
  features: [content.code.copy, navigation.footer, navigation.sections]

hooks: [docs/hooks.py]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 2 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/docstrings.py]
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            filters: ["!^_"]
            inherited_members: true
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_source: false

nav:
  - Home: index.md
  - Start:
      - installing.md
      - scikit-learn.md
      - choosing.md
  - How to:
      - auto.md
      - tuning.md
      - inspecting.md
      - recipes.md
      - large.md
      - gpu.md
      - cluster.md
      - command-line.md
      - decisions.md
      - libraries.md
      - libsvm.md
      - saving.md
      - exporting.md
  - Theory:
      - guide.md
      - certificate.md
      - features.md
  - Reference:
      - estimators.md
      - linear.md
      - kernels.md
      - tables.md
      - benchmarks.md
      - API reference:
          - Public names: api/index.md
          - api/widemargin.md
          - api/kernels.md
          - api/geometry.md
          - api/plot.md
          - api/io.md
          - api/dask.md
      - compatibility.md
      - architecture.md
      - contributing.md
      - Licence: licence.md
