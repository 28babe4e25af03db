# ./run docs builds this into build/site.
site_name: warpsolve
site_description: Sparse linear systems and least squares, on GPUs and CPUs
site_dir: build/site
use_directory_urls: false  # So that it can be read from the disk, with no server.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: /site/
not_in_nav: /generated/
hooks: [docs/site/hooks.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [apps/python]
          options:
            allow_inspection: false  # It reads the source, so the package need not be built.
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false

nav:
  - Overview: README.md
  - Getting started:
      - getting-started.md
      - installing.md
  - Tutorials:
      - tutorials/README.md
      - tutorials/pde.md
      - tutorials/regression.md
      - tutorials/grasp.md
      - tutorials/ct.md
      - tutorials/mri.md
      - tutorials/particles.md
  - Guides to solving:
      - methods.md
      - preconditioners.md
      - multigrid.md
      - imaging.md
      - gradients.md
      - cones.md
      - assembly.md
      - verification.md
  - Guides to the interfaces:
      - python.md
      - scipy.md
      - library.md
      - c.md
      - command-line.md
      - files.md
      - service.md
      - mpi.md
  - Reference:
      - reference.md
      - performance.md
      - Changelog: generated/CHANGELOG.md
  - Internals:
      - design.md
      - cpu.md
      - Contributing: generated/CONTRIBUTING.md
