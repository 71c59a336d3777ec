"""Not read from the installed metadata, which goes by the name of either distribution."""

VERSION = "0.3.0"
