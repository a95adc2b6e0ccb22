"""Air quality from photos: haze features, networks and their training."""
