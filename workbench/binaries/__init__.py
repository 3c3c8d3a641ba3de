"""What compiled files hold: kernels, architectures, and the libraries that they need."""
