"""`perception.recognise` for a sweep that stays on the GPU. Importing any module here needs Triton."""
