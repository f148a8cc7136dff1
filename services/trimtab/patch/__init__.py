"""The advice as a change to manifests: edits that touch only the values, Kustomize patches, and their undoing."""
