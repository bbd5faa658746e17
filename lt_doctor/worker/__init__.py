"""What runs inside the patient.

This package stands alone: Python 3.6 syntax, the standard library, numpy and mxnet, relative
imports only, and nothing from the rest of lt-doctor. The doctor may import from it, so the modules
that it reads (`protocol`, `spec`, `operators` and the graphs) load neither numpy nor mxnet.
"""
