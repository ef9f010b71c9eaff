"""Messages, bags, files and data sets, to and from geometry."""
