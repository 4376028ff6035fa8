"""Records, boxes, the pixel scaling, errors and atomic writes. Imports nothing else from the project."""
