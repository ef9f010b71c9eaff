"""The `tabletop` task: telling the objects on a table apart."""
