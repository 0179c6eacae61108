"""The Qt-free facade that the window, the command line and scripts share."""
