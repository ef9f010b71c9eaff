"""The `tabletop` preset: unknown objects on a support, and where to grasp them."""
