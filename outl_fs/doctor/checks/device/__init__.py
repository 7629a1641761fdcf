"""Checks of this device. Each takes a DeviceContext."""
