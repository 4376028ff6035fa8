"""The network behind one ``Detector`` protocol, run by PyTorch or as an exported graph."""
