"""One module or package per real backend, with its rows in `BACKENDS`.

All of them are imported to list the backends, so a vendor's library is imported in a submodule.
"""
