"""Photo and landmark files, detection, markups, and photo <-> (geometry, texture)."""
