"""The PyVista scene. It needs OpenGL, so only the child process that `viz.picture` starts imports it."""
