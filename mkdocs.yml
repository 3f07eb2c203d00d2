# `make docs` builds this site. CONTRIBUTING.md says how to write a page.
site_name: avdec
site_description: An audio and video decoder for machine learning
site_dir: out/site
use_directory_urls: false # so that the pages also open from disk
exclude_docs: /_site/*.py

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # which Google would serve
  icon:
    logo: material/filmstrip
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Switch to light mode }
extra_css: [_site/style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: { permalink: true, toc_depth: 3 }

hooks: [docs/_site/hooks.py]
watch: [CHANGELOG.md, CONTRIBUTING.md, README.md, src/avdec]

plugins:
  - search:
      separator: '[\s\-,:!=\[\]()"`/]+|\.(?!\d)' # so that ClipLoader finds avdec.data.ClipLoader
  - include-markdown
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: null # the extension turns the sections into Markdown
            extensions: [docs/_site/docstrings.py]
            filters: ["!^_"]
            inherited_members: true
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - Install: install.md
      - Tutorial: tutorial.md
  - Guides:
      - Video:
          - Read and write videos: decoding.md
          - Train on a folder of videos: data.md
          - Load batches and resume: loader.md
          - Augment clips: augment.md
          - Follow a published recipe: recipes.md
          - Make training copies: pack.md
      - Audio:
          - Read audio: audio.md
          - Train on audio: speech.md
          - Feed Whisper: whisper.md
      - Vision-language models:
          - Feed Qwen-VL: qwen.md
          - Pre-encode a cache: preencode.md
      - Your data:
          - List files and labels: catalog.md
          - Load public datasets: datasets.md
          - Read remote files: remote.md
          - Run long jobs: jobs.md
          - Inspect and check files: cli.md
          - Trace a slow loader: tracing.md
      - Switching to avdec:
          - Switch from another decoder: migration.md
          - Use with other libraries: integrations.md
  - Reference:
      - Python API:
          - AVDecoder: reference/decoder.md
          - Results: reference/results.md
          - Functions: reference/functions.md
          - Errors and limits: reference/errors.md
          - Catalog: reference/catalog.md
          - avdec.data: reference/data.md
          - avdec.pack: reference/pack.md
          - avdec.preencode: reference/preencode.md
          - avdec.qwen: reference/qwen.md
          - Adapters: reference/adapters.md
      - Commands: commands.md
      - Pixels and colour: pixels.md
      - Untrusted files: limits.md
      - Format of training copies: copy-format.md
      - Format of the cache: cache-format.md
      - Glossary: glossary.md
      - Changelog: changelog.md
  - How it works:
      - Exactness: exactness.md
      - Exactness of audio: audio-exactness.md
      - Performance: performance.md
      - Run the benchmarks: benchmarks.md
      - Architecture: architecture.md
      - Contributing: contributing.md
