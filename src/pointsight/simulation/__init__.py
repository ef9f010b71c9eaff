"""Labelled synthetic scenes."""
