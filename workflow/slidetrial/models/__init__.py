"""Loading, running and training networks, and pooling their tiles into a slide's score."""
