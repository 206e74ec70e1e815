site_name: polhode
site_description: Multibody dynamics for Python, with an energy ledger
site_dir: build/site
strict: true
exclude_docs: "*.py"

nav:
  - Home: index.md
  - tutorial.md
  - examples.md
  - Modelling:
      - conventions.md
      - elements.md
      - machines.md
      - contact.md
      - shapes.md
      - flexible.md
      - robots.md
      - mjcf.md
      - sensors.md
      - control.md
      - water.md
      - tables.md
      - extending.md
  - Running:
      - methods.md
      - analysis.md
      - derivatives.md
      - sweeps.md
      - learning.md
      - viewer.md
      - files.md
      - export.md
      - exudyn.md
  - Background:
      - theory.md
      - validation.md
      - performance.md
  - reference.md
  - Development:
      - contributing.md
      - architecture.md

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

theme:
  name: material
  font: false  # The theme would fetch its fonts from outside.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra:
  generator: false
extra_css: [site/style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

hooks:
  - docs/site/reference.py
  - docs/site/sources.py
  - docs/site/offline.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: null
            extensions: [docs/site/docstrings.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            line_length: 80
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_attribute_values: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
