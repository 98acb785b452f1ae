"""The aging methods, and the one pipeline that decomposes, transforms and renders."""
