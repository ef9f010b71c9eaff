"""Furnished rooms, as a depth camera sees them. Every shape faces +x and stands on z = 0."""
