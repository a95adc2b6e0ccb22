"""The default mapper: a background, plumes from sources that it finds, and a Gaussian process on what is left."""
