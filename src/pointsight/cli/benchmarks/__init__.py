"""The rows of `pointsight bench`, each beside its peer."""
