"""Protocols, metrics and judges."""
