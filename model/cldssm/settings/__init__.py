"""What a user chooses about a stream. Importing this does not import torch."""

from cldssm.settings.stream import TIME_NAMES, IsoDuration, Name, Settings, Zone

__all__ = ["TIME_NAMES", "IsoDuration", "Name", "Settings", "Zone"]
