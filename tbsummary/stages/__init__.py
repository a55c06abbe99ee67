"""The stages of a rebuild. They share the types in `model` and do not import each other."""
