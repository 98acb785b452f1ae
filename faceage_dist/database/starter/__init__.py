"""The starter database: people who don't exist, drawn from statistics of real ones."""
