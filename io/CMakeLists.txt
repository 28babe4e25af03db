add_library(warpsolve_io INTERFACE)
