"""What the rules ask while the graph of jobs is built. Nothing here opens a slide."""
