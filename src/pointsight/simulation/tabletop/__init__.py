"""Objects on a table in MuJoCo, and a floating hand that tries to lift them."""
