# `make site` gathers the sources in build/manual, then builds them with this file.
site_name: closeknit
site_description: A placement solver for GPU clusters
docs_dir: build/manual
site_dir: build/site
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /files/

nav:
  - index.md
  - concepts.md
  - kubernetes.md
  - operating.md
  - slurm.md
  - network.md
  - planning.md
  - replay.md
  - time-sharing.md
  - Reference:
      - Files, rules and the format: reference.md
      - generated/format.md
      - generated/kubernetes-fields.md
  - building.md
  - internals.md
  - From the code:
      - commands.md
      - rest.md
      - python.md
      - chart.md
      - metrics.md
      - rules.md
      - readers.md
  - Notebooks:
      - notebooks/place-a-job.md
      - notebooks/solver-and-greedy.md
      - notebooks/plan-capacity.md
      - notebooks/write-a-placer.md
      - notebooks/compare-policies.md
  - The project:
      - CHANGELOG.md
      - CONTRIBUTING.md

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.expand, search.highlight, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Light}
extra:
  polyfills: [assets/iframe-worker.js]
extra_css: [assets/site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search: {separator: '[\s\-,:!=\[\]()"`/{}]+|\.(?!\d)'}
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: null
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
