"""Errors that reach the user as one line: the thing, the cause and the way out."""


class VodetError(Exception):
    """Something that the user can put right."""


class ConfigError(VodetError, ValueError):
    """A setting is unknown, out of range, or asks for something that this machine lacks."""


class WeightsError(VodetError):
    """A weights file is missing, damaged or not ours."""


class FrameError(VodetError, ValueError):
    """One frame cannot be used. The stream that it was meant for is untouched."""


class DataError(VodetError):
    """A data set, drive or video cannot be read."""
