"""The shadow repository and its catalog. docs/store-format.md describes both."""
