"""The trainer: one code path for CUDA and the CPU. Imports no rasterio, shapely, pyproj or OpenCV."""
