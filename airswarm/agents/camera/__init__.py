"""The drone camera: the city with real depth, seen through the haze along each ray."""
