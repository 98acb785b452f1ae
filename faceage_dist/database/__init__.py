"""The store of people at known ages, its importers, what is fitted on it, and the starter database."""
