"""Each module here is the command of that name, in a function called `command`."""
