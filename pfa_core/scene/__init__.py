"""Reading a SAR product, placing it on the Earth, and choosing what of it the network sees."""
