"""The exceptions. The extension module raises them by name."""


class Error(Exception):
    """The base of pixweld's exceptions."""

    __module__ = "pixweld"


class InputError(Error, ValueError):
    """A wrong call, or a file that cannot be used."""

    __module__ = "pixweld"


class DeviceError(Error, RuntimeError):
    """A device, its driver or the system failed."""

    __module__ = "pixweld"


class InternalError(Error, RuntimeError):
    """A bug in pixweld."""

    __module__ = "pixweld"


class Cancelled(Error):  # noqa: N818
    """A stream was used after, or while, it was cancelled."""

    __module__ = "pixweld"
