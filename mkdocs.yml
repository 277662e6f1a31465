site_name: radio-gym
use_directory_urls: false  # so that the built site opens from a disk
theme:
  name: readthedocs
  highlightjs: false
extra_css: [site.css]
hooks: [docs_tools/site_hooks.py]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: sphinx
            preload_modules: [radio_bench, radio_gym]
            docstring_section_style: list
            docstring_options: { warnings: false }
            heading_level: 3
            show_root_heading: true
            show_source: false
            merge_init_into_class: true
            separate_signature: true
            members_order: source
nav:
  - index.md
  - first-hour.md
  - choose-an-id.md
  - Jobs:
      - Benchmark my agent: benchmarking.md
      - Train a learner: training.md
      - Change the model: change-the-model.md
      - Write a new model: new-task.md
      - Use my data: own-data.md
      - Tune a learner: tuning.md
      - Sweep a study: studies.md
      - Run on a cluster: cluster.md
      - Make the paper's figures: reports.md
      - Gallery: gallery.md
  - Models:
      - EHSR: ehsr.md
      - ISCPT: iscpt.md
      - iscpt-extensions.md
  - Agents and solvers:
      - agents.md
      - beams.md
      - solvers.md
      - Search: search.md
  - Measurements:
      - leaderboard.md
      - The papers' claims: claims.md
      - Reliability: results.md
      - performance.md
  - Reference:
      - arguments.md
      - envs.md
      - task-reference.md
      - api.md
      - architecture.md
