"""The networks, with their action distributions, devices, CPU kernels and export."""
