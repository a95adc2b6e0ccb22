"""The scenario schema, its YAML loader and the built-in scenarios and studies."""
