"""YOLO-PFA and its seven ablations in plain PyTorch."""
