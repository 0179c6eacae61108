"""Each module here has `install(window)`, which adds its panels and actions.

They are installed by rising `ORDER`, which is 0 unless a module sets it, and then by name.
"""
