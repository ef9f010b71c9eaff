"""The stages that a frame goes through, and the pipeline that orders them."""
