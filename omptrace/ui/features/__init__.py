"""Each module here has `install(window)`, which adds its panels and actions."""
