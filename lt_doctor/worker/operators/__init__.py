"""What is known of each operator: one entry in `families`, found through `table.lookup`.

The doctor reads the table too, so importing it loads neither numpy nor mxnet.
"""
