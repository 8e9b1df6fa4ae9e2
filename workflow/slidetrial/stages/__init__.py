"""One module or package a stage: read files, call the layers below, write files."""
