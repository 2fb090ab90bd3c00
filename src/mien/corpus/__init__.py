"""The metadata of labelled corpora: manifests, directory layouts and known public corpora."""
