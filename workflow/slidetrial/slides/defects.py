"""The one failure that makes a slide "no result"."""


class SlideDefect(Exception):
    """The file's content cannot be scored. The message is the reason, and names no path.

    Reading the same bytes again gives the same failure, so it may be stored. A missing file or pixel
    size is an `InputError` instead, and I/O, memory and disk errors keep their own types.
    """
