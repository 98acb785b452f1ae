"""The errors that users see: each is printed as one message, without a traceback."""


class FaceageError(Exception):
    """A job could not be done."""

    exit_status = 1


class InputError(FaceageError):
    """Something that the user gave is wrong. The message names the file or option, and the cause."""

    exit_status = 2
