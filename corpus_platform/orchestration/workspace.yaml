# For `dagster dev`. It serves the recipe that CORPUS_RECIPE names, or else the demo.
load_from:
  - python_module:
      module_name: corpus_platform.orchestration.definitions
      location_name: corpus
