"""Networks as torch modules. They know no data set, message or file."""
