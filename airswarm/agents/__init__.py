"""The bodies that measure: drones, phones and stations, with their power, radio and sensors."""
